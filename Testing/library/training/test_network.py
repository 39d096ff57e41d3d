import numpy as np
from phantoms import ball

from ShapePriorLib.boundary.network import Network, contexts
from ShapePriorLib.boundary.training.optimiser import arrays_of, back_propagate, new_network


def test_back_propagation_agrees_with_finite_differences():
    rng, mesh = np.random.default_rng(0), ball(3, 40)
    around = contexts(mesh.topology, np.array([np.arange(40) % count for count in (8, 3, 1)]))
    weights = [array + 0.01 * rng.standard_normal(array.shape) for array in arrays_of(new_network(7, 6, 5, rng))]
    features, slope, tape = rng.standard_normal((40, 7)), rng.standard_normal((40, 5)), []
    Network(*weights)(features, around, tape)
    for index, gradient in enumerate(back_propagate(Network(*weights), features, around, tape, slope)):
        step = 1e-7 * rng.standard_normal(gradient.shape)
        moved = ([w + sign * step if at == index else w for at, w in enumerate(weights)] for sign in (1, -1))
        above, below = (np.vdot(Network(*one)(features, around), slope) for one in moved)
        np.testing.assert_allclose((above - below) / 2, np.vdot(gradient, step), rtol=1e-4)
