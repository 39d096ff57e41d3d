"""Writes the saved scene of the present format version, and the small synthetic prior that it was made with.

    PYTHONPATH=.:ShapePrior:Testing python -m scene.make_fixture

Every later version must open these two files and fit with the prior, so a new format gets a new folder.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from phantoms import phantom, write_phantoms
from scene.stage import Stage, affine

import ShapePriorLib as sp
from ShapePriorLib.boundary.votes import KINDS
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.prior import Protocol
from ShapePriorLib.training.cohort.specimens import open_cohort
from ShapePriorLib.training.correspondence.corresponded import correspond
from ShapePriorLib.training.learn import Settings, learn_prior
from ShapePriorScene import actions, results
from ShapePriorScene.correcting import section_of
from ShapePriorScene.saved import FORMAT_VERSION

FOLDER = Path(__file__).parent / "format-1"
SCENE, PRIOR = "work.mrb", "bean.shapeprior"


def small_prior():
    with tempfile.TemporaryDirectory() as folder:
        cases = read_cohort(write_phantoms(Path(folder), count=8))
        cohort = open_cohort(cases, Protocol("bean", side="left", paired=True))
        corresponded = correspond(cohort.specimens, np.random.default_rng(0), 200)
        return learn_prior(corresponded, cohort.protocol, Settings(effort=0.3))


def main():
    """One organ, refined, corrected in every way, accepted and brought back by Undo, in a volume under a transform."""
    folder = FOLDER.with_name(f"format-{FORMAT_VERSION}")
    folder.mkdir()
    sp.save_prior(small_prior(), folder / PRIOR)
    case, stage = phantom(100), Stage()
    stage.begin(replace(case.volume, array=case.volume.array.astype(np.uint8)), str(folder / PRIOR))
    stage.session.apply(lambda step: replace(step, source=PRIOR))  # No path of this machine goes into the file.
    actions.choose_side(stage.session, "left")
    actions.skip_landmark(stage.session, "bottom")
    stage.place({name: point for name, point in case.landmarks.items() if name != "bottom"})
    stage.refine()
    stage.correct(case.landmarks["bottom"] - [0, 0, 2], normal=(0, 1, 0))
    mesh = stage.session.step.fit.mesh
    centre = mesh.points.mean(axis=0)
    ring = section_of(mesh, centre, np.array([0, 0, 1])) - centre
    ring = ring[np.argsort(np.arctan2(ring[:, 1], ring[:, 0]))]
    for kind, scale, arc in zip(KINDS, (1.1, 1.08, 0.92), np.array_split(ring, 12)[::4], strict=True):
        stage.correct(centre + scale * arc, kind)
    stage.volume.SetAndObserveTransformNodeID(stage.add_transform(affine((0, 10, 20), (5, 6, 7))).GetID())
    results.accept(stage.session)
    stage.session.undo()
    assert stage.scene.WriteToMRB(str(folder / SCENE))


if __name__ == "__main__":
    main()
