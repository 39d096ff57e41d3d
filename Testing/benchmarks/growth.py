"""Times at the usual size, and at ten times that."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
from library import drag
from scans import large_ct, scan_for
from timing import median_time, shown, timed

import ShapePriorLib as sp
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.prior import ModelCard, Prior, Protocol
from ShapePriorLib.training.atlas import learn_atlas
from ShapePriorLib.training.cohort.specimens import open_cohort
from ShapePriorLib.training.correspondence.corresponded import correspond

HEADER = "Work", "Usual", "Tenfold"


def varied(cases, count, rng):
    """`count` cases of as many subjects, each a mix of two real ones with a smooth random change."""
    for number in range(count):
        one, other = (cases[index] for index in rng.integers(len(cases), size=2))
        points = 0.7 * one.mesh.points + 0.3 * (other.mesh.points - other.mesh.points.mean(0) + one.mesh.points.mean(0))
        points = points + one.mesh.topology.smooth(rng.standard_normal(points.shape), 6)
        specimen = replace(one.specimen, case=replace(one.specimen.case, subject=str(number)))
        yield replace(one, specimen=specimen, mesh=one.mesh.moved_to(points))


@cache
def prior_of(count, data):
    """A hippocampus prior of so many shapes, and no images."""
    rng, shipped = np.random.default_rng(0), sp.load_prior("hippocampus")
    protocol = replace(shipped.protocol, name=f"{count} hippocampi")
    cohort = open_cohort(read_cohort(data / "hippocampus" / "cohort.csv")[:24], protocol)
    atlas = learn_atlas(list(varied(correspond(cohort.specimens, rng), count, rng)), rng)
    return Prior(cohort.protocol, ModelCard(count, count, 0), atlas, None)


def run(options, folder):
    liver, data = sp.load_prior("liver"), options.data
    scans = [large_ct(data, count) for count in (200, 2000)]
    yield "Refinement, 200 CT slices", *(shown(median_time(partial(sp.segment, *s, liver), 1)[0]) for s in scans)
    yield "Detection, 200 CT slices", *(shown(timed(partial(sp.detect_landmarks, s[0], liver))[0]) for s in scans)
    del scans
    priors = [prior_of(count, data) for count in (200, 2000)]
    for method, label in ("ssc", "SSC"), ("shapeforest", "ShapeForest"):
        times = [drag(prior, *scan_for("hippocampus", data), method) for prior in priors]
        yield f"Landmark moved, {label}, 200 shapes", *map(shown, times)
    imaged = [case for case in read_cohort(data / "liver" / "cohort.csv") if case.image]
    specimens = open_cohort(imaged[:15:3], Protocol("liver")).specimens
    times = [timed(partial(correspond, specimens, np.random.default_rng(0), count))[0] for count in (3000, 30_000)]
    yield f"Correspondence, {len(specimens)} livers, 3,000 vertices", *map(shown, times)
