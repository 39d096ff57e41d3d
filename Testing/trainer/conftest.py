import pytest

pytest.importorskip("slicer", reason="slicer-core has no wheel for this Python or platform")

from scene.stage import Stage

from ShapePriorTrainerScene.bench import Bench


@pytest.fixture
def stage():
    stage = Stage()
    yield stage
    Stage.unclosed.pop().session.close()


@pytest.fixture
def bench(stage):
    return Bench(stage.scene)
