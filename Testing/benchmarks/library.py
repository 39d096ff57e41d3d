"""What a user waits for, through the library, with the shipped priors."""

import sys
from functools import partial

import numpy as np
from busy import slowdown
from scans import deepest_point, edge_points, scan_for
from timing import by_column, median_time, ratio, shown, timed

import ShapePriorLib as sp

HEADER = "Work", "Hippocampus", "Liver", "Lung"


def drag(prior, volume, landmarks, method=None):
    name, rng = next(iter(landmarks)), np.random.default_rng(0)
    moves = 0.1 * prior.atlas.size_mm * rng.standard_normal((100, 3))
    moved = (landmarks | {name: landmarks[name] + move} for move in moves)
    return np.quantile(
        [timed(lambda one=one: sp.initialise(one, prior, volume, method).mesh)[0] for one in moved], 0.95
    )


def correction(fit, n_earlier):
    """The median of five, each after as many others."""
    *earlier, a, b, c, d, e = edge_points(fit, n_earlier + 5)
    fit = sp.correct(fit, earlier) if earlier else fit
    return np.median([timed(partial(sp.correct, fit, point))[0] for point in (a, b, c, d, e)])


def times_of(name, data):
    (volume, landmarks), prior = scan_for(name, data), sp.load_prior(name)
    refinement, fit = median_time(partial(sp.segment, volume, landmarks, prior))
    times = {
        "Landmark moved": drag(prior, volume, landmarks),
        "Refinement": refinement,
        "First correction": correction(fit, 0),
        "300th correction": correction(fit, 299),
        "Mask": median_time(fit.mask)[0],
        "Mask repair": timed(partial(sp.fit_mask, fit.mask(), prior, volume))[0],
    }
    if prior.dimension == 3:
        find = partial(sp.detect_landmarks, volume, prior, fit.side)
        times["Detection"] = median_time(find, 1)[0]
        times["Detection from one click"] = timed(partial(find, deepest_point(fit)))[0]
    cells = {work: shown(seconds) for work, seconds in times.items()}
    return cells | {"Slowdown beside busy processes": ratio(slowdown(sys.executable, name, data))}


def run(options, folder):
    yield from by_column([times_of(name, options.data) for name in ("hippocampus", "liver", "lung-right")])
