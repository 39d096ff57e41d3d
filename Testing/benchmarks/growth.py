"""Time and peak memory at the usual size, and at ten times that."""

from dataclasses import replace

import numpy as np
from scans import large_ct
from timing import median_time, peak_bytes, row, shown, timed

import ShapePriorLib as sp
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.prior import ModelCard, Prior, Protocol
from ShapePriorLib.training.atlas import learn_atlas
from ShapePriorLib.training.boundary import learn_boundary
from ShapePriorLib.training.cohort.specimens import open_cohort
from ShapePriorLib.training.correspondence.corresponded import correspond


def grown(work, actions, repeats=3):
    """`actions` does the work at each of the two sizes."""
    figures = [(median_time(one, repeats)[0] if repeats else timed(one)[0], peak_bytes(one)) for one in actions]
    cells = [f"{shown(seconds)}, {peak / 1e6:,.0f} MB" for seconds, peak in figures]
    slower, larger = np.divide(figures[1], figures[0])
    return row(work, cells[1], f"at the usual size: {cells[0]}", f"{slower:.1f}× the time, {larger:.1f}× the memory")


def fitting(what, priors, volume, clicks):
    for method in ("shapeforest", "ssc"):
        actions = [lambda p=prior, m=method: sp.initialise(clicks, p, volume, m) for prior in priors]
        yield grown(f"{what}: landmark moved, {method}", actions)
        actions = [lambda p=prior, m=method: sp.segment(volume, clicks, p, m) for prior in priors]
        yield grown(f"{what}: whole refinement, {method}", actions)


def varied(cases, count, rng):
    """`count` cases of as many subjects, each a mix of two real ones with a smooth random change."""
    for number in range(count):
        one, other = (cases[index] for index in rng.integers(len(cases), size=2))
        points = 0.7 * one.mesh.points + 0.3 * (other.mesh.points - other.mesh.points.mean(0) + one.mesh.points.mean(0))
        points = points + one.mesh.topology.smooth(rng.standard_normal(points.shape), 6)
        specimen = replace(one.specimen, case=replace(one.specimen.case, subject=str(number)))
        yield replace(one, specimen=specimen, mesh=one.mesh.moved_to(points))


def prior_of(cases, protocol, rng):
    """With a boundary model of the real size but a few updates old: its time does not depend on its skill."""
    atlas = learn_atlas(cases, rng)
    return Prior(protocol, ModelCard(len(cases), len(cases), len(cases)), atlas, learn_boundary(cases, atlas, 12, rng))


def run(options, folder):
    rng, liver = np.random.default_rng(0), sp.load_prior("liver")
    scans = [large_ct(options.data, count) for count in (200, 2000)]
    yield grown("2,000 CT slices against 200: refinement", [lambda s=scan: sp.segment(*s, liver) for scan in scans])
    actions = [lambda s=scan: sp.detect_landmarks(s[0], liver) for scan in scans]
    yield grown("2,000 CT slices against 200: suggesting landmarks", actions, 0)
    del scans, actions

    cohort = open_cohort(read_cohort(options.data / "hippocampus" / "cohort.csv")[:24], Protocol("hippocampus"))
    real, case = correspond(cohort.specimens, rng), cohort.specimens[0].case
    cohorts = [list(varied(real, count, rng)) for count in (200, 2000)]
    yield grown("2,000 cases against 200: learning the shapes", [lambda c=c: learn_atlas(c, rng) for c in cohorts], 0)
    priors = [prior_of(cases, cohort.protocol, rng) for cases in cohorts]
    yield from fitting("2,000 cases against 200", priors, sp.read_volume(case.image), sp.read_landmarks(case.clicks))

    imaged = [case for case in read_cohort(options.data / "liver" / "cohort.csv") if case.image]
    cohort = open_cohort(imaged[::3], Protocol("liver"))
    matched = {}
    actions = [lambda n=n: matched.update({n: correspond(cohort.specimens, rng, n)}) for n in (3000, 30_000)]
    yield grown(f"30,000 vertices against 3,000: correspondence of {len(cohort.specimens)} livers", actions, 0)
    priors = [prior_of(cases, cohort.protocol, rng) for cases in matched.values()]
    volume, clicks = sp.read_volume(imaged[0].image), sp.read_landmarks(imaged[0].clicks)
    yield from fitting("30,000 vertices against 3,000", priors, volume, clicks)
