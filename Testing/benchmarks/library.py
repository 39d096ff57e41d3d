"""What a user waits for, through the library, with the shipped priors."""

import numpy as np
from scans import large_ct, radiograph, whole_brain
from timing import median_time, timed, within

import ShapePriorLib as sp


def drag(prior, volume, landmarks, method):
    name, rng = next(iter(landmarks)), np.random.default_rng(0)
    moves = 0.1 * prior.atlas.size_mm * rng.standard_normal((100, 3))
    moved = (landmarks | {name: landmarks[name] + move} for move in moves)
    return np.quantile(
        [timed(lambda one=one: sp.initialise(one, prior, volume, method).mesh)[0] for one in moved], 0.95
    )


def correction(fit):
    times, surface = [], fit.surface
    for vertex in range(20):
        point = fit.start.frame.to_ras(surface.points[vertex] + surface.edge_mm * surface.normals[vertex])
        seconds, fit = timed(lambda fit=fit, point=point: sp.correct(fit, point))
        times.append(seconds)
    return np.quantile(times, 0.95)


def time_organ(name, scan, volume, landmarks, refine_budget, large_budgets=(None, None)):
    seconds, prior = timed(lambda: sp.load_prior(name))
    yield within(f"{name}: loading the prior", seconds, 0.1)
    for method in ("shapeforest", "ssc"):
        yield within(
            f"{name}: landmark moved, {method}, 95th percentile", drag(prior, volume, landmarks, method), 0.016
        )
        seconds, fit = median_time(lambda method=method: sp.segment(volume, landmarks, prior, method))
        yield within(f"{name}: whole refinement in {scan}, {method}", seconds, refine_budget)
    yield within(f"{name}: correction, 95th percentile", correction(fit), 0.05)
    yield within(f"{name}: mask in {scan}", median_time(fit.mask, 3)[0], large_budgets[0])
    if prior.dimension == 3:
        seconds = median_time(lambda: sp.detect_landmarks(volume, prior), 1)[0]
        yield within(f"{name}: suggesting landmarks in {scan}", seconds, large_budgets[1])


def run(options, folder):
    sp.load_prior("lung-left")  # Imports what loading needs.
    yield from time_organ("hippocampus", "a whole brain", *whole_brain(), 0.2)
    yield from time_organ("liver", "a 512 × 512 × 600 CT", *large_ct(options.data), 0.5, (1, 3))
    yield from time_organ("lung-right", "a 4,000 × 4,000 synthetic film", *radiograph(), None)
