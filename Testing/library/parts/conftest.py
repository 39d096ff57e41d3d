import pytest
from faces import VALUES, face, write_faces

import ShapePriorLib as sp
from ShapePriorLib.cli.main import main
from ShapePriorLib.demo import demo_volume


@pytest.fixture(scope="session")
def face_table(tmp_path_factory):
    return write_faces(tmp_path_factory.mktemp("faces"))


@pytest.fixture(scope="session")
def face_file(face_table):
    path, parts = face_table.with_name("face.shapeprior"), [f"--part={value}={name}" for name, value in VALUES.items()]
    assert main(["train", str(face_table), *parts, "--validation=none", "-j1", "-o", str(path)]) == 0
    return path


@pytest.fixture(scope="session")
def face_prior(face_file):
    return sp.load_prior(face_file)


@pytest.fixture(scope="session")
def unseen():
    return face(100)


@pytest.fixture(scope="session")
def face_fit(face_prior, unseen):
    return sp.segment(unseen.volume, unseen.landmarks, face_prior)


@pytest.fixture(scope="session")
def subcortical():
    return sp.load_prior("subcortical")


@pytest.fixture(scope="session")
def brain_fit(subcortical):
    return sp.segment(demo_volume(), None, subcortical)
