import numpy as np
from phantoms import ball

from ShapePriorLib.boundary.features import Layout, regions_of
from ShapePriorLib.boundary.network import Network, contexts
from ShapePriorLib.boundary.training.gradients import Sample, back_propagate, samples_of
from ShapePriorLib.boundary.training.optimiser import arrays_of, new_network
from ShapePriorLib.training.correspondence.template import coarse_to_fine


def test_back_propagation_agrees_with_finite_differences():
    rng, mesh = np.random.default_rng(0), ball(3, 40)
    around = contexts(mesh.topology, np.array([np.arange(40) % count for count in (8, 3, 1)]))
    weights = [array + 0.01 * rng.standard_normal(array.shape) for array in arrays_of(new_network(7, 6, 5, rng))]
    features, slope, tape = rng.standard_normal((40, 7)), rng.standard_normal((40, 5)), []
    Network(*weights)(features, around, tape)
    for index, gradient in enumerate(back_propagate(Network(*weights), features, Sample.whole(around), tape, slope)):
        step = 1e-7 * rng.standard_normal(gradient.shape)
        moved = ([w + sign * step if at == index else w for at, w in enumerate(weights)] for sign in (1, -1))
        above, below = (np.vdot(Network(*one)(features, around), slope) for one in moved)
        np.testing.assert_allclose((above - below) / 2, np.vdot(gradient, step), rtol=1e-4)


def test_a_quarter_of_the_vertices_gives_nearly_the_whole_gradient_of_smooth_fields():
    rng, mesh = np.random.default_rng(0), coarse_to_fine(ball(3, 1000))
    layout, network, tape = Layout(mesh, regions_of(mesh.topology)), new_network(20, 16, 5, rng), []
    features, slope = (np.sin(mesh.normals @ rng.normal(0, 1.5, (3, n)) + rng.uniform(0, 7, n)) for n in (20, 5))
    network(features, layout.contexts, tape)
    whole, samples = back_propagate(network, features, Sample.whole(layout.contexts), tape, slope), samples_of(layout)
    assert len(samples) == 4 and sorted(np.concatenate([one.rows for one in samples])) == list(range(1000))
    for sample in samples:
        for found, true in zip(back_propagate(network, features, sample, tape, slope), whole, strict=True):
            assert np.linalg.norm(found - true) < 0.2 * np.linalg.norm(true)
