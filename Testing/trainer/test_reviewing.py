"""A batch's cases in the ShapePrior module's session, and its segments as cases for a prior, in a real MRML scene."""

import csv
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import slicer
from phantoms import write_phantoms

import ShapePriorLib as sp
from ShapePriorLib.cli.main import build_parser, main
from ShapePriorLib.evaluation.worklist import Worklist
from ShapePriorScene import growing, results
from ShapePriorScene.accepted import Accepted
from ShapePriorScene.patches import Patch
from ShapePriorScene.strokes import EDGE, Stroke
from ShapePriorTrainerScene.commands import analysis_arguments, batch_arguments
from ShapePriorTrainerScene.reviewing import Reviewing


@pytest.fixture
def reviewing(stage, outline_prior, tmp_path):
    """With the first of two cases open."""
    table = write_phantoms(tmp_path, count=2, dimension=2, first_seed=100)
    sp.save_prior(outline_prior, path := tmp_path / "leaf.shapeprior")
    assert main([*batch_arguments(str(table), str(path), str(tmp_path / "out")), "-j1"]) == 0
    reviewing = Reviewing(Worklist(tmp_path / "out"), stage.session)
    reviewing.open(reviewing.worklist.outcomes()[0].case)
    return reviewing


def first_row(tmp_path):
    with (tmp_path / "out" / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        row = next(csv.DictReader(file))
    return row["review"], row["edited"], sp.read_volume(tmp_path / "out" / row["result"]).array


def test_a_case_is_accepted_as_it_is_or_as_corrected_and_opens_so_again(reviewing, tmp_path):
    session, before = reviewing.session, first_row(tmp_path)[2]
    assert not reviewing.has_changes
    reviewing.accept()
    assert first_row(tmp_path)[:2] == ("accepted", "no")
    points = session.step.fit.mesh.points
    stroke = Stroke(EDGE, points[:1] + 0.25 * (points[0] - points.mean(axis=0)))
    session.apply(lambda step: step.with_points(replace(step.points, strokes=(stroke,))))
    assert reviewing.has_changes
    reviewing.accept()
    review, edited, mask = first_row(tmp_path)
    assert (review, edited) == ("accepted", "yes") and mask.sum() > before.sum()
    reviewing.open(reviewing.case)
    assert not reviewing.has_changes and not session.can_undo
    np.testing.assert_allclose(session.step.points.corrections, stroke.points, atol=1e-3)
    np.testing.assert_array_equal(session.step.fit.mask().array, mask)


def test_a_painted_segment_is_what_gets_accepted_and_what_a_prior_learns(reviewing, tmp_path):
    session, expected = reviewing.session, first_row(tmp_path)[2].copy()
    step, segment = session.step, Accepted(*results.accept(session))
    patch = Patch.of_segment(segment.node, segment.segment_id)
    inside = patch.inside.copy()
    inside[:, :5] = False
    expected[:, : patch.start[1] + 5] = 0
    slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(
        replace(patch, inside=inside).to_labelmap(), segment.node, segment.segment_id
    )
    output = str(tmp_path / "mine.shapeprior")
    arguments = growing.adding_arguments(segment, step.scan, step.source, step.prior, output, tmp_path)
    assert sp.read_volume(arguments[3]).array.sum() == expected.sum()
    assert main([*arguments, "--effort=0.05"]) == 0 and sp.load_prior(output).card.n_cases == 13
    growing.mark_learned(segment, output, True)
    with pytest.raises(sp.ShapePriorError, match="already"):
        growing.adding_arguments(segment, step.scan, step.source, step.prior, output, tmp_path)

    reviewing.accept()
    assert first_row(tmp_path)[:2] == ("accepted", "yes")
    np.testing.assert_array_equal(first_row(tmp_path)[2], expected)
    reviewing.open(reviewing.case)
    np.testing.assert_array_equal(slicer.util.arrayFromVolume(reviewing.mask).T, expected)
    assert not session.scene.GetNumberOfNodesByClass("vtkMRMLSegmentationNode")


def test_a_folder_without_landmarks_is_searched_on_both_sides_and_text_stays_text(tmp_path):
    write_phantoms(tmp_path, count=1)
    parsed = build_parser().parse_args(batch_arguments(str(tmp_path / "images"), "hippocampus", str(tmp_path / "out")))
    assert parsed.detect and parsed.side == "both"
    parsed = build_parser().parse_args(
        analysis_arguments(str(tmp_path), str(tmp_path / "a"), "--seed", ["-x", "y"], [])
    )
    assert (parsed.by, parsed.covariates) == ("--seed", ["-x", "y"])


def test_a_study_and_an_analysis_are_listed_with_only_what_slicer_bundles():
    script = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "joblib", "threadpoolctl", "tqdm", "filelock"]))
from ShapePriorLib.evaluation import batch_cohort, worklist
from ShapePriorLib.evaluation.analysis import record, sources
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2]).returncode == 0
