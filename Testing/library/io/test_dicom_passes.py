"""Phases, echoes and b-values that share a series."""

import re

import numpy as np
import pytest
from dicom_files import save_frames, save_series

from ShapePriorLib import ShapePriorError
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.io.volumes import read_volume

# The tags of slice `k` of pass `n`.
PASSES = {
    "acquisition": lambda n, k: {"AcquisitionNumber": n},
    "slabs": lambda n, k: {"AcquisitionNumber": 2 * n + k // 3},
    "times": lambda n, k: {"AcquisitionTime": f"10{n}00{k}"},
    "dixon": lambda n, k: {"Modality": "MR", "ImageType": ["DERIVED", "PRIMARY", ["WATER", "FAT", "IN_PHASE"][n]]},
    "echo": lambda n, k: {"Modality": "MR", "EchoTime": 2.4 * (n + 1)},
    "b-value": lambda n, k: {"Modality": "MR", "DiffusionBValue": 400.0 * n},
    "siemens b-value": lambda n, k: {"private": [(0x00190010, "LO", "SIEMENS MR HEADER"), (0x0019100C, "IS", 400 * n)]},
    "contrast": lambda n, k: {"ContrastBolusAgent": ["", "Iodine", "Iodine, delayed"][n]},
    "temporal": lambda n, k: {"TemporalPositionIdentifier": n + 1},
}
AT_ONE_PLACE = {
    "cine": lambda n, k: {"TriggerTime": n * (40 + k) + 30 * (k % 3), "EchoTime": 1.5 + k % 2 / 100},
    "place by place": lambda n, k: {"AcquisitionTime": f"100{k}0{n}"},
    "midnight": lambda n, k: {
        "AcquisitionDate": "20200101" if n == 0 and k < 3 else "20200102",
        "AcquisitionTime": f"23595{k}" if n == 0 and k < 3 else f"000{n}0{k}",
    },
    "numbered by pass": lambda n, k: {"InstanceNumber": 6 * n + 6 - k},
    "numbered by place": lambda n, k: {"InstanceNumber": 3 * k + n},
    "anonymised": lambda n, k: {"SOPInstanceUID": "1.1", "EchoNumbers": n},
}


def save_passes(folder, scan, tags, shifts=(0, 0, 0)):
    """Each pass with its files. Their names say nothing of the pass."""
    passes = []
    for n, shift in enumerate(shifts):
        moved = np.eye(4)
        moved[2, 3] = shift
        volume = Volume(scan.array[:, :, :6] + 500 * n, scan.ijk_to_ras @ moved)
        paths = save_series(folder, volume, prefix=f"P{n}", each=lambda k, n=n: tags(n, k))
        passes.append((volume, [path.rename(folder / f"{(n + k) % 3}-{k}-{n}") for k, path in enumerate(paths)]))
    return passes


def assert_reads(path, expected):
    volume = read_volume(path)
    np.testing.assert_array_equal(volume.array, expected.array)
    np.testing.assert_allclose(volume.corners(), expected.corners(), atol=1e-3)


@pytest.mark.parametrize(
    ("name", "shifts"),
    [
        *((name, (0, 0, 0)) for name in PASSES | AT_ONE_PLACE),
        *((name, shifts) for name in PASSES for shifts in [(0, 0.5), (0, 2)]),
        ("acquisition", (0, 0.002)),
        ("acquisition", (0, 0, 0.5)),
    ],
    ids=str,
)
def test_the_folder_names_a_file_of_each_pass_and_any_file_gives_its_own(scan, tmp_path, name, shifts):
    passes = save_passes(tmp_path, scan, (PASSES | AT_ONE_PLACE)[name], shifts)
    with pytest.raises(ShapePriorError, match="several phases or echoes") as refusal:
        read_volume(tmp_path)
    named = {tmp_path / name for name in re.findall(r"\(file (.*?)\)", str(refusal.value))}
    for volume, paths in passes:
        assert len(named.intersection(paths)) == 1
        assert_reads(paths[4], volume)


def test_a_pass_that_lacks_a_slice_does_not_borrow_anothers(scan, tmp_path):
    (first, whole), (_, lacking) = save_passes(tmp_path, scan, PASSES["acquisition"], (0, 0))
    lacking[2].unlink()
    assert_reads(whole[0], first)
    with pytest.raises(ShapePriorError, match="missing slices"):
        read_volume(lacking[0])


@pytest.mark.parametrize("tags", [{}, {"SOPInstanceUID": "1.1"}])
def test_passes_that_no_tag_tells_apart_are_refused_with_another_remedy(scan, tmp_path, tags):
    (_, paths), _ = save_passes(tmp_path, scan, lambda n, k: tags, (0, 0))
    for path in (tmp_path, paths[0]):
        with pytest.raises(ShapePriorError, match=r"same place.*Convert it"):
            read_volume(path)


def test_passes_within_one_file_are_refused(scan, tmp_path):
    with pytest.raises(ShapePriorError, match=r"same place.*Convert it"):
        read_volume(save_frames(tmp_path / "phases.dcm", scan, [0, 1, 2, 0, 1, 2]))


@pytest.mark.parametrize(
    "tags",
    [
        lambda k: {"AcquisitionNumber": k // 4},
        lambda k: {"AcquisitionNumber": 20 - k, "AcquisitionTime": f"10100{k}"},
        lambda k: {"Modality": "MR", "AcquisitionNumber": k % 2, "SliceThickness": 2.5},
        lambda k: {"Modality": "MR", "AcquisitionTime": f"1010{k % 2}{k}"},
        lambda k: {"Modality": "MR", "EchoTime": 1.5 + (k in (1, 2, 6)) / 100, "TriggerTime": 600 + k % 3},
    ],
    ids=["slabs", "slice by slice", "packages", "odd then even", "wavering"],
)
def test_one_pass_whose_tags_change_along_the_way_stays_whole(scan, tmp_path, tags):
    paths = save_series(tmp_path, scan, each=tags)
    assert_reads(tmp_path, scan)
    assert_reads(paths[1], scan)
