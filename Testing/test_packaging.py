"""The extension's CMake files, run against a stand-in for Slicer's that records what would be installed."""

import json
import re
import subprocess
from pathlib import Path

import cmake
from PIL import Image

import ShapePriorLib

ROOT = Path(__file__).resolve().parents[1]
SLICER_CONFIG = """
set(Slicer_USE_FILE ${CMAKE_CURRENT_LIST_DIR}/empty.cmake)
set(Slicer_EXTENSION_GENERATE_CONFIG ${Slicer_USE_FILE})
set(Slicer_EXTENSION_CPACK ${Slicer_USE_FILE})
set(Slicer_INSTALL_THIRDPARTY_SHARE_DIR share)
macro(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(MY "WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  foreach(path ${MY_SCRIPTS} ${MY_RESOURCES})
    file(APPEND ${CMAKE_BINARY_DIR}/installed.txt "${path}\\n")
  endforeach()
endmacro()
"""


def files_below(folder, relative_to):
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return [
        path.relative_to(relative_to).as_posix() for path in paths if path.name not in ("CMakeLists.txt", "py.typed")
    ]


def test_cmake_installs_every_file_of_the_library_and_the_modules_side_by_side(tmp_path):
    (tmp_path / "SlicerConfig.cmake").write_text(SLICER_CONFIG)
    (tmp_path / "empty.cmake").touch()
    program = Path(cmake.CMAKE_BIN_DIR) / "cmake"
    subprocess.run([program, "-S", ROOT, "-B", tmp_path / "build", f"-DSlicer_DIR={tmp_path}"], check=True)
    installed = (tmp_path / "build" / "installed.txt").read_text().splitlines()
    modules = [folder for folder in ROOT.iterdir() if (folder / f"{folder.name}.py").is_file()]
    on_disk = files_below(ROOT / "ShapePriorLib", ROOT) + [name for top in modules for name in files_below(top, top)]
    assert sorted(installed) == sorted(on_disk)
    assert {"ShapePrior.py", "ShapePriorLib/data/hippocampus.shapeprior"} <= set(installed)
    subprocess.run([program, "--install", tmp_path / "build", "--prefix", tmp_path / "package"], check=True)
    assert (tmp_path / "package" / "share" / "LICENSE.txt").read_bytes() == (ROOT / "LICENSE.txt").read_bytes()
    # Slicer takes every loose Python file for a module.
    assert {name for name in installed if "/" not in name} == {f"{folder.name}.py" for folder in modules}


def test_the_catalogue_shows_files_that_exist_at_literal_addresses_below_the_repositorys():
    entry, text = (
        json.loads((ROOT / "Resources" / "ShapePrior.json").read_text()),
        (ROOT / "CMakeLists.txt").read_text(),
    )
    repository = entry["scm_url"].removesuffix(".git")
    assert entry["category"] == "Segmentation" and f'set(EXTENSION_HOMEPAGE "{repository}")' in text
    addresses = " ".join(re.findall(r'EXTENSION_(?:ICONURL|SCREENSHOTURLS) "(.+)"', text)).split()
    shown = [address.removeprefix(f"{repository}/raw/{entry['scm_revision']}/") for address in addresses]
    assert len(shown) >= 3
    assert [name for name in shown if not (ROOT / name).is_file()] == []
    assert Image.open(ROOT / "Resources" / "ShapePrior.png").size == (128, 128)


def test_the_changelog_has_a_dated_section_for_this_version():
    changelog = (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert re.findall(r"^## ([\d.]+) \(\d{4}-\d\d-\d\d\)$", changelog, re.MULTILINE)[0] == ShapePriorLib.__version__
