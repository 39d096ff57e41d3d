import pytest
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
