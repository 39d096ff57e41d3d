import numpy as np
import pytest

pytest.importorskip("slicer", reason="slicer-core has no wheel for this Python or platform")

from scene.stage import Stage, oblique_brain

from ShapePriorLib.demo import demo_landmarks


@pytest.fixture(scope="session")
def brain():
    return oblique_brain()


@pytest.fixture(scope="session")
def left():
    return {name: np.array(point) for name, point in demo_landmarks("left").items()}


@pytest.fixture
def stage(brain):
    """A scene with a brain, and a session that is ready for the hippocampus's landmarks."""
    stage = Stage()
    stage.begin(brain, "hippocampus")
    return stage


@pytest.fixture
def fitted(stage, left):
    stage.place(left)
    return stage


@pytest.fixture
def refined(fitted):
    fitted.refine()
    return fitted


@pytest.fixture(autouse=True)
def sessions_closed():
    """A scene that the garbage collector destroys would call observers that are half destroyed themselves."""
    yield
    while Stage.unclosed:
        Stage.unclosed.pop().session.close()


@pytest.fixture(autouse=True)
def no_exception_in_an_observer(capfd):
    """VTK prints these and carries on."""
    yield
    assert "Traceback" not in capfd.readouterr().err
