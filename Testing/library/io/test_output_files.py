import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ShapePriorLib import ShapePriorError
from ShapePriorLib.geometry.rasterise import rasterise
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.io.atomic import write_text
from ShapePriorLib.io.landmarks import write_landmarks
from ShapePriorLib.io.outputs import RESULT_SUFFIXES, check_output, save_result
from ShapePriorLib.io.paths import MASK_SUFFIXES, safe_file_name
from ShapePriorLib.io.segmentations import read_segmentation
from ShapePriorLib.io.tables import write_table
from ShapePriorLib.prior import Protocol

PROTOCOL = Protocol("organ")


@pytest.mark.parametrize("suffix", [*MASK_SUFFIXES, ".seg.nrrd"])
def test_a_mask_is_saved_on_the_scans_own_grid(scan, surface, tmp_path, suffix):
    save_result(tmp_path / f"organ{suffix}", surface, scan, PROTOCOL, "Organ")
    mask = read_segmentation(tmp_path / f"organ{suffix}")
    np.testing.assert_array_equal(mask.array, rasterise(surface, scan).array)
    np.testing.assert_allclose(mask.ijk_to_ras, scan.ijk_to_ras, atol=1e-4)


def test_a_mask_needs_a_scan_and_a_known_extension(surface, tmp_path):
    for name, message in [("organ.nrrd", "without a scan"), ("organ.mhd", "must end in")]:
        with pytest.raises(ShapePriorError, match=message):
            save_result(tmp_path / name, surface, None, PROTOCOL, "Organ")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [*RESULT_SUFFIXES, ".csv", ".mrk.json"])
def test_a_full_disk_is_noticed_and_leaves_the_earlier_file_whole(
    scan, surface, outline, tmp_path, capsys, disk_with_room_for, suffix
):
    path = tmp_path / f"result{suffix}"

    def write():
        if suffix == ".csv":
            write_table([{"case": "a"}] * 9, path)
        elif suffix == ".mrk.json":
            write_landmarks({"apex": [1, 2, 3]}, path)
        elif suffix == ".png":
            save_result(path, outline, Volume(np.zeros((20, 12, 1)), np.diag([-1, -1, 1, 1])), PROTOCOL, "Organ")
        else:
            save_result(path, surface, scan, PROTOCOL, "Organ", None, {"uncertainty": np.arange(80)})

    write()
    size = path.stat().st_size
    path.write_bytes(b"earlier")
    for room in (0, size // 2, size - 20, size - 3):
        with pytest.raises(ShapePriorError, match="Cannot write"), disk_with_room_for(room):
            write()
        assert path.read_bytes() == b"earlier" and list(tmp_path.iterdir()) == [path]


def test_a_process_that_dies_while_writing_leaves_the_earlier_file_whole(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("earlier")
    script = (
        "import os, sys; from ShapePriorLib.io.atomic import atomic_path\n"
        "with atomic_path(sys.argv[1]) as temporary: temporary.write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.read_text() == "earlier"


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX links and permissions")
def test_writing_again_keeps_a_link_and_private_permissions(tmp_path):
    (tmp_path / "real.txt").touch(mode=0o600)
    (tmp_path / "link.txt").symlink_to("real.txt")
    write_text("new", tmp_path / "link.txt")
    assert (tmp_path / "real.txt").read_text() == "new" and (tmp_path / "real.txt").stat().st_mode & 0o777 == 0o600


def test_an_output_may_not_be_an_input_under_any_name(tmp_path):
    scan = tmp_path / "scan.nii"
    scan.touch()
    os.link(scan, tmp_path / "linked.nii")
    for output in (scan, tmp_path / "linked.nii", tmp_path / "new" / ".." / "scan.nii"):
        with pytest.raises(ShapePriorError, match="would overwrite the input"):
            check_output(output, [None, "hippocampus", scan])
    for output, message in [(tmp_path, "is a folder"), (scan / "mask.nii", "not a folder")]:
        with pytest.raises(ShapePriorError, match=message):
            check_output(output, [])
    check_output(tmp_path / "new" / "mask.nii", [scan])


@given(st.text())
@example("../../up")
@example("頭" * 200)
@example("-rf")
def test_any_text_becomes_one_visible_file_name(text):
    name = safe_file_name(text)
    assert name and len(name.encode()) < 200 and name[0] not in ".- " and name[-1] not in ". "
    assert name.isprintable() and not set(name) & set('/\\:*?"<>|')


def test_ordinary_names_stay_and_device_names_do_not():
    assert [safe_file_name(text) for text in ("Zoë 1.5T_left-2", "NUL", "a/b")] == ["Zoë 1.5T_left-2", "_NUL", "a_b"]
