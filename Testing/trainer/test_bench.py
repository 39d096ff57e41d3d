"""The trainer module's state in a real MRML scene, with the command run in this process."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import slicer
from phantoms import phantom, write_phantoms

from ShapePriorLib.cli.main import build_parser, main
from ShapePriorLib.errors import ShapePriorError
from ShapePriorScene import following
from ShapePriorScene.coordinates import ijk_to_local
from ShapePriorScene.following import Following, missing_requirements, reason_in
from ShapePriorTrainerScene.bench import Bench
from ShapePriorTrainerScene.gallery import ORIGIN
from ShapePriorTrainerScene.study import Source, Study


@pytest.fixture
def folder(bench, tmp_path):
    write_phantoms(tmp_path, 7, dimension=2)
    bench.choose_source(Source(segmentations=str(tmp_path / "masks"), images=f' "{tmp_path / "images"}" '))
    bench.change(name="leaf", output=str(tmp_path / "leaf"), effort=0.01)
    return tmp_path


def execute(bench, capsys, check_only):
    assert not main([*bench.begin(check_only), "-j1"])
    for event in bench.run.read(capsys.readouterr().out.encode(), 0):
        bench.take(event)
    bench.run = None


def test_a_study_is_trained_and_taken_up_again_with_its_exclusions_and_landmarks(bench, folder, capsys):
    execute(bench, capsys, check_only=True)
    assert (len(bench.review.cases), bench.prior) == (7, None)
    bench.set_used("patient002", False)
    bench.change(own_landmarks=True)
    node = bench.points.show(bench.review)
    on_show = slicer.util.arrayFromModelPoints(bench.gallery.models[0])
    np.testing.assert_allclose(on_show - ORIGIN, bench.review.mean.points, atol=1e-3)
    first_mean = bench.review.mean
    for point in on_show[:5]:
        node.AddControlPoint(*point)
    bench.points.remove(4)
    bench.points.describe(1, "stalk", "Where it hangs, «here».")
    execute(bench, capsys, check_only=False)
    assert bench.prior.card.n_cases == 6
    assert bench.prior.protocol.landmark_names == ("point_1", "stalk", "point_3", "point_4")
    assert bench.prior.protocol.landmarks[1].instruction == "Where it hangs, «here»."
    assert np.abs(bench.prior.atlas.mean_landmarks - bench.points.read().points[:, :2]).max() < 0.1
    assert 0 < np.abs(bench.points.read().points - first_mean.points[:4]).max() < 2
    assert bench.would_replace() is None

    rows, places = bench.points.rows(), bench.points.read().points
    bench.gallery.scene.Clear()
    later = Bench(bench.gallery.scene)
    later.choose_source(bench.step.source)
    later.change(name="leaf", output=bench.step.output, effort=0.01)
    later.resume()
    assert (later.step, later.points.rows()) == (bench.step, rows)
    np.testing.assert_allclose(later.points.read().points, places, atol=1e-3)
    assert later.would_replace() == folder / "leaf.shapeprior"


def test_a_row_opens_its_case_in_place_of_the_last_and_names_a_file_that_has_gone(bench, folder, capsys):
    execute(bench, capsys, check_only=True)
    view, scene, one = bench.case_view, bench.gallery.scene, phantom(3, 2)
    view.open(bench.review, bench.review.cases[0])
    count = scene.GetNumberOfNodes()
    view.open(bench.review, bench.review.cases[3])
    assert scene.GetNumberOfNodes() == count
    np.testing.assert_array_equal(slicer.util.arrayFromVolume(view.image).T, one.volume.array)
    np.testing.assert_array_equal(slicer.util.arrayFromVolume(view.mask).T, one.mask.array)
    np.testing.assert_allclose(ijk_to_local(view.image), one.volume.ijk_to_ras, atol=1e-6)
    assert (
        np.abs(np.ptp(slicer.util.arrayFromModelPoints(view.matched), axis=0) - np.ptp(one.mesh.points, axis=0)).max()
        < 1
    )

    shutil.rmtree(folder / "images")
    view.open(bench.review, bench.review.cases[3])
    assert view.image is None and view.mask is not None
    assert "does not exist" in view.problems[0]


def test_training_never_starts_on_other_files_than_were_listed(bench, folder):
    bench.set_used("patient001", False)
    (folder / "masks" / "patient000.nrrd").unlink()
    with pytest.raises(ShapePriorError, match="files have changed"):
        bench.begin(False)
    assert len(bench.pairing.cases) == 6
    assert "--exclude=patient001" in bench.begin(False)


def test_a_users_text_never_becomes_an_option(tmp_path):
    study = Study(Source(table=str(tmp_path / "a b.csv"), label="-x"), "--check", output=str(tmp_path / "p"))
    parsed = build_parser().parse_args(replace(study, excluded=frozenset({"-1", "--dask"})).arguments(False))
    assert (parsed.name, parsed.label, parsed.exclude) == ("--check", "-x", ["--dask", "-1"])
    assert not parsed.check
    with pytest.raises(ShapePriorError, match="not a full path"):
        replace(study, output="prior").arguments(False)


def test_the_estimate_ignores_reused_steps_and_broken_lines_are_joined():
    run = Following()
    for second in range(11):
        line = json.dumps({"event": "progress", "stage": "Learning", "done": 0.3 * (second > 0) + second / 50}).encode()
        assert run.read(b"a warning\n" + line[:20], second) == []
        assert run.read(line[20:] + b"\r\n", second) == ["progress"]
        assert (run.seconds_left is None) == (second < 4)
    assert run.seconds_left == pytest.approx(25)


def test_a_failure_is_told_in_the_commands_own_words():
    assert reason_in("shapeprior: error: Add cases.\nlauncher: exit 1\n") == "Add cases."
    assert reason_in("Traceback\n  ...\nMemoryError\n") == "MemoryError"


def test_only_absent_or_old_packages_are_asked_for(monkeypatch):
    assert missing_requirements("batch") == []
    monkeypatch.setattr(following, "REQUIREMENTS", ["numpy>=1", "numpy>=999", "not-installed-here"])
    assert missing_requirements("batch") == ["numpy>=999", "not-installed-here"]
