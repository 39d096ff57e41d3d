import csv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ShapePriorLib as sp
from ShapePriorLib.cli.main import main
from ShapePriorLib.io.landmarks import write_landmarks
from ShapePriorLib.io.volumes import write_volume


@pytest.fixture(autouse=True)
def scans(unseen, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_volume(unseen.volume, "scans/one.nrrd")
    write_landmarks(unseen.landmarks, "scans/one.mrk.json")


def test_segment_writes_a_label_map_and_an_overlay(face_file, face_fit, capsys):
    command = ["segment", "scans/one.nrrd", "scans/one.mrk.json", "--prior", str(face_file), "-o", "a.nrrd"]
    assert main([*command, "--overlay", "a.png"]) == 0
    assert "4 of 4 parts" in capsys.readouterr().out
    assert np.mean(sp.read_volume("a.nrrd").array != face_fit.labelmap().array) < 1e-3
    colours = {colour for _, colour in Image.open("a.png").getcolors(2**24)}
    assert {part.colour for part in face_fit.prior.parts} <= colours
    assert main([*command, "--absent", "eyes"]) == 0
    assert set(np.unique(sp.read_volume("a.nrrd").array)) == {0, 1, 2, 300}
    assert main([*command, "--side", "left"]) == 1 and "Leave the side out" in capsys.readouterr().err


def test_a_batch_has_a_size_for_each_part_and_measures_edits(face_file, face_fit):
    def row():
        assert main(["batch", "scans", "--prior", str(face_file), "-j1", "-o", "out"]) == 0
        (only,) = csv.DictReader(Path("out/results.csv").read_text("utf-8-sig").splitlines())
        return only

    first, mask = row(), sp.read_volume("out/masks/one.nii.gz")
    for name, part in face_fit.parts.items():
        assert float(first[f"{name}_area_cm2"]) == pytest.approx(part.size().value, rel=0.01)
    write_volume(mask.with_array(mask.array.astype(np.int32)), "out/masks/one.nii.gz")
    assert row() == first
    write_volume(mask.with_array(np.where(mask.array == 2, 1, mask.array)), "out/masks/one.nii.gz")
    edited = row()
    assert (edited["edited"], edited["absent_parts"], edited["core_area_cm2"]) == ("yes", "core", "")
    assert float(edited["ring_area_cm2"]) == pytest.approx(np.isin(mask.array, (1, 2)).sum() * 0.0042, rel=1e-3)


def test_inspect_lists_the_parts(face_file):
    assert main(["inspect", str(face_file), "-o", "a.html"]) == 0
    assert "ring cavity" in Path("a.html").read_text("utf-8")
