from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import pytest
from phantoms import phantom, write_phantoms

import ShapePriorLib as sp
from ShapePriorLib.cli.main import main
from ShapePriorLib.io.landmarks import write_landmarks
from ShapePriorLib.io.volumes import write_volume


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def shapeprior(capfd, tmp_path, monkeypatch):
    """Runs a command in the test's own folder. What ITK and VTK print is caught too."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capfd.readouterr()
        return Run(main([str(argument) for argument in arguments]), *capfd.readouterr())

    return run


@pytest.fixture
def refused(shapeprior):
    """Runs a command that must fail in one line and leave the test's folder as it was. Returns that line."""

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    def run(*arguments):
        before, result = contents(), shapeprior(*arguments)
        assert result.status == 1
        assert result.err.startswith("shapeprior: error: ") and result.err.count("\n") == 1
        assert contents() == before
        return result.err

    return run


@pytest.fixture(scope="session")
def bean_file(phantom_prior, tmp_path_factory):
    sp.save_prior(phantom_prior, path := tmp_path_factory.mktemp("prior") / "bean.shapeprior")
    return path


@pytest.fixture(scope="session")
def leaf_file(outline_prior, tmp_path_factory):
    sp.save_prior(outline_prior, path := tmp_path_factory.mktemp("prior") / "leaf.shapeprior")
    return path


@pytest.fixture
def bean(tmp_path):
    """An unseen phantom, saved in the test's folder as scan.nrrd and clicks.mrk.json."""
    case = phantom(100)
    write_volume(case.volume, tmp_path / "scan.nrrd")
    write_landmarks(case.landmarks, tmp_path / "clicks.mrk.json")
    return case


@pytest.fixture
def ambiguous_clicks(bean, phantom_prior, tmp_path):
    """Leaves in clicks.mrk.json three of the bean's landmarks that do not tell its side without the image."""
    triples = map(dict, combinations(bean.landmarks.items(), 3))
    clicks = next(three for three in triples if sp.segment(None, three, phantom_prior, refine=False).side_doubtful)
    write_landmarks(clicks, tmp_path / "clicks.mrk.json")


@pytest.fixture
def batch(shapeprior, leaf_file, tmp_path):
    """Runs a batch from three unseen outlines in the test's folder, or from another `cohort`, into out/.

    It starts no worker, which is quicker and lets a test patch what a case runs.
    """
    write_phantoms(tmp_path, count=3, dimension=2, first_seed=100)

    def run(*options, cohort="cohort.csv"):
        return shapeprior("batch", cohort, "--prior", leaf_file, "-o", "out", "--threads", "-j", 1, *options)

    return run
