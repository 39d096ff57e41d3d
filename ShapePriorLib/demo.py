"""The demo's scan and landmarks: both hippocampi of the ICBM152 template. `data/NOTICE.txt` has the credits."""

from pathlib import Path

from .errors import require
from .geometry.arrays import Array
from .geometry.volume import Volume
from .io.group_file import load_prior
from .io.landmarks import read_landmarks
from .io.volumes import read_volume
from .parts.prior import GroupPrior
from .prior import SIDES

_DATA = Path(__file__).parent / "data"

DEMO_PRIOR, DEMO_GROUP = "hippocampus", "subcortical"
DEMO_IMAGE = _DATA / "icbm152_t1.nii.gz"
DEMO_COPYRIGHT = _DATA / "icbm152_t1.COPYING.txt"
DEMO_LANDMARKS = {side: _DATA / f"icbm152_{side}.mrk.json" for side in SIDES}


def demo_volume() -> Volume:
    return read_volume(DEMO_IMAGE)


def demo_group() -> GroupPrior:
    """The prior of the deep structures, which needs no landmarks."""
    prior = load_prior(DEMO_GROUP)
    assert isinstance(prior, GroupPrior)
    return prior


def demo_landmarks(side: str) -> dict[str, Array]:
    """The six model-labelled landmarks of the "left" or "right" hippocampus, in RAS."""
    require(side in SIDES, f"The side must be 'left' or 'right', not {side!r}.")
    return read_landmarks(DEMO_LANDMARKS[side])
