"""One simulated scan of an example, and what is true of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...geometry.arrays import Array
from ...geometry.mesh import Mesh
from ...geometry.volume import Volume
from .augment import any_curve, degrade, edges_of, rising_curve, through
from .damage import add_lesions, atrophy, hide
from .examples import Example, plain_frame
from .noise import random_field
from .painting import paint


@dataclass(frozen=True, eq=False)
class Simulation:
    """A scan with the `truth` in it, and how `hidden` each of its vertices is.

    A `foreign` scan is of another kind than the organ's own network is for, and an `empty` one shows no organ.
    """

    scan: Volume
    truth: Mesh
    hidden: Array
    foreign: bool = False
    empty: bool = False


def any_scan(example: Example, textures: Sequence[Array], rng: np.random.Generator) -> Simulation:
    """For the general network: a real scan under any contrast, or a painted one."""
    if rng.random() < 0.015:
        return _simulation(_blank(example, rng), example, 2.0, rng, empty=True)
    if example.scan is None:
        array = paint(example, textures, rng)
    else:
        array = any_curve(example.scan, rng)
        if rng.random() < 0.4:
            _shift_organ(array, example, rng.normal(0, 0.15))
    if rng.random() < 0.25:
        add_lesions(array, example, rng)
    hidden = hide(array, example, False, rng) if rng.random() < 0.15 else None
    return _simulation(array, example, 3.0 if example.scan is None else 1.5, rng, hidden)


def own_scan(example: Example, window: tuple[float, float] | None, rng: np.random.Generator) -> Simulation:
    """For an organ's own network: its own kind of scan, maybe diseased or misleading, or at times another kind."""
    assert example.scan is not None
    truth, hidden, foreign = example.truth, None, rng.random() < 0.18
    if empty := foreign and rng.random() < 0.39:
        # No scanner gives these, so they are not for the general network either.
        array = edges_of(rising_curve(example.scan, 0.2, rng), rng) if rng.random() < 0.8 else _blank(example, rng)
    elif foreign:
        array = _other_kind(example, window is not None, rng)
    else:
        array = rising_curve(example.scan, 0.35 if window else 0.25, rng)
        if window and rng.random() < 0.15:
            array = _without_enhancement(array, example, rng)
        elif rng.random() < 0.4:
            _shift_organ(array, example, rng.normal(0, 0.1 if window else 0.05))
        if rng.random() < 0.35:
            add_lesions(array, example, rng)
        if (kind := rng.random()) < 0.33:
            hidden = hide(array, example, True, rng)
        elif kind < 0.48:
            truth = atrophy(array, example, rng)
    simulation = _simulation(array, example, 1.0, rng, hidden, truth, foreign and not empty, empty)
    if window:
        values = simulation.scan.array
        values[...] = window[0] + (window[1] - window[0]) * values.clip(0, 1)
    return simulation


def _simulation(
    array: Array,
    example: Example,
    severity: float,
    rng: np.random.Generator,
    hidden: Array | None = None,
    truth: Mesh | None = None,
    foreign: bool = False,
    empty: bool = False,
) -> Simulation:
    truth = example.truth if truth is None else truth
    organ = plain_frame(truth.dimension).to_ras(truth.points)
    scan = degrade(Volume(array, example.depth.ijk_to_ras), organ, severity, rng)
    return Simulation(scan, truth, np.zeros(len(organ)) if hidden is None else hidden, foreign, empty)


def _other_kind(example: Example, absolute: bool, rng: np.random.Generator) -> Array:
    assert example.scan is not None
    kind = rng.random()
    if kind < 0.55:
        return 1 - rising_curve(example.scan, 0.5, rng)
    if kind < 0.85 and absolute:
        return rng.uniform(0.2, 0.5) + any_curve(example.scan, rng) * np.float32(rng.uniform(0.3, 4))
    turning = np.abs(np.linspace(0, 1, 11) - rng.uniform(0.35, 0.65)) * 2
    return through(example.scan, turning if rng.random() < 0.5 else 1 - turning)


def _blank(example: Example, rng: np.random.Generator) -> Array:
    noise = random_field(example.depth.array.shape, rng.choice([0, 0, 1, 2]), rng)
    return rng.random() + noise * np.float32(rng.uniform(0, 0.2))


def _shift_organ(array: Array, example: Example, amount: float) -> None:
    step_mm = np.float32(example.depth.spacing_mm[example.depth.axes].min())
    array += np.clip(0.5 - example.depth.array / step_mm, 0, 1) * np.float32(amount)


def _without_enhancement(array: Array, example: Example, rng: np.random.Generator) -> Array:
    """CT without contrast agent: whatever is brighter than muscle comes down toward it."""
    organ = np.median(array[::2, ::2, ::2][example.depth.array[::2, ::2, ::2] < 0])
    knee = np.float32(organ - rng.uniform(0.08, 0.25))
    return np.minimum(array, knee + (array - knee) * np.float32(rng.uniform(0.15, 0.6)))
