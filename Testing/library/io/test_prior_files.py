import json
import os
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from phantoms import phantom
from prior_files import header_of, put_together, taken_apart

import ShapePriorLib as sp
from ShapePriorLib.io import prior_limits as limits
from ShapePriorLib.io.prior_file import prior_path, shipped_priors


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.shapeprior"


@pytest.fixture
def parts(outline_prior, path):
    return taken_apart(outline_prior, path)


def refusal(path):
    with pytest.raises(sp.ShapePriorError, match=r"a\.shapeprior") as caught:
        sp.load_prior(path)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("name", ["phantom_prior", "outline_prior"])
def test_saving_then_loading_changes_nothing(request, path, name):
    prior = request.getfixturevalue(name)
    sp.save_prior(prior, path)
    loaded, first, case = sp.load_prior(path), path.read_bytes(), phantom(100, prior.dimension)
    sp.save_prior(loaded, path)
    assert path.read_bytes() == first and (loaded.protocol, loaded.card) == (prior.protocol, prior.card)
    for method in ("shapeforest", "ssc"):
        before, after = (sp.segment(case.volume, case.landmarks, one, method).mesh.points for one in (prior, loaded))
        np.testing.assert_allclose(after, before, atol=1e-3)


def test_a_prior_holds_no_case_names_or_paths(phantom_prior, phantom_cohort, path):
    sp.save_prior(phantom_prior, path)
    for file in (path, *map(prior_path, shipped_priors())):
        with zipfile.ZipFile(file) as archive:
            content = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
        for word in ("patient0", phantom_cohort.parent.name, ".nrrd", ".nii.gz", "hippocampus_", "liver_0", "MCUCXR"):
            assert word.encode() not in content


def test_a_pickle_is_not_run(parts, path, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    document, arrays = parts
    put_together(path, document, arrays | {"atlas.shapes": np.array([Trap()], object)})
    assert "plain numbers" in refusal(path) and not (tmp_path / "ran").exists()


def test_every_array_is_checked(parts, path):
    document, arrays = parts
    for name, array in arrays.items():
        damaged = [array[:-1], array[..., :-1], array[None], array[:0]]
        for value in (np.nan, np.inf, 1e30) if array.dtype.kind == "f" else (-1, 10**6):
            damaged.append(np.where(np.arange(array.size).reshape(array.shape) == 0, value, array).astype(array.dtype))
        for wrong in [*damaged, array.astype(np.int32 if array.dtype.kind == "f" else float)]:
            refusal(put_together(path, document, arrays | {name: wrong}))
        refusal(put_together(path, document, {key: value for key, value in arrays.items() if key != name}))


def test_a_forest_with_a_loop_or_an_endless_branch_is_refused(parts, path):
    document, arrays = parts
    loop = np.full_like(arrays["atlas.forest.left"], 1)
    assert "do not form trees" in refusal(put_together(path, document, arrays | {"atlas.forest.left": loop}))
    nodes = np.arange(1000)
    chain = {"left": np.where(nodes < 990, nodes + 1, 0), "start": 0 * nodes, "stop": 0 * nodes + 1}
    chain |= {"feature": 0 * nodes, "threshold": 0.0 * nodes}
    arrays |= {f"atlas.forest.{name}": array for name, array in chain.items()}
    assert "limit of 64 levels" in refusal(put_together(path, document, arrays))


def test_newer_truncated_and_foreign_files_are_refused(parts, path):
    document, arrays = parts
    whole = path.read_bytes()
    for content in (b"", whole[:30], whole[: len(whole) // 2], whole[:-1], whole[:9000] + bytes(64) + whole[9064:]):
        path.write_bytes(content)
        assert "truncated, corrupt" in refusal(path)
    assert "version 3, newer" in refusal(put_together(path, document | {"version": 3, "prior": None}, {}))
    assert "not a ShapePrior file" in refusal(put_together(path, {"format": "other"}, arrays))


def test_a_prior_that_was_zipped_again_still_opens(parts, path, outline_prior):
    assert sp.load_prior(put_together(path, *parts, zipfile.ZIP_DEFLATED)).protocol == outline_prior.protocol


@pytest.mark.parametrize("name", ["x" * 10_001, "\x1b[2J", "\ud800"], ids=["long", "escape", "surrogate"])
def test_a_prior_that_would_not_open_is_not_saved(outline_prior, path, name):
    path.write_bytes(b"earlier")
    with pytest.raises(sp.ShapePriorError, match=r"Cannot save .*protocol\.name"):
        sp.save_prior(replace(outline_prior, protocol=replace(outline_prior.protocol, name=name)), path)
    assert path.read_bytes() == b"earlier" and list(path.parent.iterdir()) == [path]


def test_a_full_disk_leaves_the_earlier_prior_whole(outline_prior, path, disk_with_room_for):
    sp.save_prior(outline_prior, path)
    earlier = path.read_bytes()
    for room in (0, len(earlier) // 2, len(earlier) - 10):
        with pytest.raises(sp.ShapePriorError, match="Cannot write"), disk_with_room_for(room):
            sp.save_prior(replace(outline_prior, card=replace(outline_prior.card, n_cases=13)), path)
        assert path.read_bytes() == earlier and list(path.parent.iterdir()) == [path]


CAPPED = """
import json, resource, sys, time
import ShapePriorLib as sp
sp.load_prior(sys.argv[1])
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**25,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 3,) * 2)
for path in sys.argv[2:]:
    try:
        sp.load_prior(path)
    except sp.ShapePriorError as error:
        print(json.dumps(str(error)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's caps on memory and time")
def test_sizes_past_the_limits_are_refused_under_a_cap_on_memory_and_time(parts, path, tmp_path):
    document, arrays = parts
    cases = {
        "5,001 shapes": (document, arrays | {"atlas.shapes": header_of((limits.MOST_SHAPES + 1, 69, 2))}),
        "points in a shape": (document, arrays | {"atlas.shapes": header_of((12, 10**12, 2))}),
        "201 landmarks": (document, arrays | {"atlas.click_model.noise": header_of((201, 2, 2))}),
        "size that it declares": (document, arrays | {"atlas.shapes": header_of((5000, 200_000, 3))}),
        "rows in the array": (document, arrays | {"atlas.forest.members": header_of((10**10,), "<i4")}),
        "bytes packed into": (document, arrays | {"atlas.shapes": np.zeros((100, 50_000, 3), np.float32)}),
        "bytes of text": (document | {"padding": " " * 2**20}, arrays),
        "entries, which": (document, arrays | dict.fromkeys(map(str, range(200)), b"")),
        "limit of 200 entries": (document, {f"{number:01000}": b"" for number in range(1100)}),
    }
    files = [put_together(tmp_path / str(n), *case, zipfile.ZIP_DEFLATED) for n, case in enumerate(cases.values())]
    command = [sys.executable, "-c", CAPPED, path, *files]
    result = subprocess.run(command, capture_output=True, text=True, check=True, cwd=Path(sp.__file__).parents[1])
    for expected, line in zip(cases, result.stdout.splitlines(), strict=True):
        assert expected in json.loads(line)
