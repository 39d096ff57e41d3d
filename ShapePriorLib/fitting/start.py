"""What the landmarks alone say, for one side."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..boundary.votes import Hints
from ..geometry.arrays import Array
from ..geometry.frame import Frame
from ..geometry.volume import Volume
from ..prior import Prior
from ..shape.clicks import Clicks
from ..shape.inference import Inference, Method
from ..shape.outliers import Screening, screen

# A network copes with an organ within this factor of its prior's size. Beyond that, it is shown the scan enlarged.
_USUAL_SCALE = 1.2
# The most that the patient's pose may say about the side, in twice the log odds.
_MOST_POSE_LEAD = 6.0


@dataclass(frozen=True, eq=False)
class Start:
    """All the `placed` landmarks in a frame, and the `screening` that says which of them agree.

    Unless the scan `is_oriented`, a mirrored frame says nothing of the side. Landmarks that were not
    `is_placed_by_hand` say nothing of where the surface is. The organ may lie `slack` radii from where they put it.
    """

    prior: Prior
    method: Method
    frame: Frame
    placed: Clicks
    screening: Screening
    is_oriented: bool = True
    is_placed_by_hand: bool = True
    slack: float = 0.0

    @classmethod
    def of(
        cls,
        prior: Prior,
        method: Method,
        frame: Frame,
        landmarks: Mapping[str, Array],
        volume: Volume | None = None,
        dropped: Collection[str] = (),
    ) -> "Start":
        names, has_scale = prior.protocol.landmark_names, volume is None or volume.has_spacing
        points = frame.to_model(np.array(list(landmarks.values())))
        placed = Clicks(np.array([names.index(name) for name in landmarks]), points, has_scale and not prior.is_general)
        screening = screen(prior.atlas, placed, np.array([name not in dropped for name in landmarks]))
        return cls(prior, method, frame, placed, screening, volume is None or volume.has_orientation)

    def without(self, dropped: Collection[str]) -> "Start":
        kept = np.array([self.prior.protocol.landmark_names[index] not in dropped for index in self.placed.indices])
        return replace(self, screening=screen(self.prior.atlas, self.placed, kept))

    @property
    def clicks(self) -> Clicks:
        """The clicks that the method is given."""
        return self.screening.clicks if self.method.screened else self.placed

    @cached_property
    def inference(self) -> Inference:
        return self.method.infer(self.prior.atlas, self.clicks)

    @property
    def hints(self) -> Hints:
        atlas = self.prior.atlas
        return (
            Hints(atlas.click_model.marks(self.clicks), atlas.bounds(self.clicks))
            if self.is_placed_by_hand
            else Hints()
        )

    @property
    def dropped(self) -> tuple[str, ...]:
        names = self.prior.protocol.landmark_names
        return tuple(names[index] for index in self.placed.indices if index not in self.screening.clicks.indices)

    @property
    def misplaced(self) -> tuple[str, ...]:
        """Those of the dropped landmarks that their arrangement alone shows to be wrong."""
        names = self.prior.protocol.landmark_names
        return tuple(name for name in self.dropped if names.index(name) not in self.screening.excused)

    @property
    def unit_mm(self) -> float:
        """The length in the scan of one of the prior's millimetres: 1, unless the size is unknown or unusual."""
        scale = self.screening.posterior.pose.scale
        return scale / float(np.clip(scale, 1 / _USUAL_SCALE, _USUAL_SCALE)) if self.placed.has_scale else scale

    def lead_over(self, other: "Start") -> float:
        """Twice the log odds of this side against the other. Three points in space are their own mirror image."""
        lead, count = other.screening.cost - self.screening.cost, len(self.screening.clicks.indices)
        return float(np.clip(lead, -_MOST_POSE_LEAD, _MOST_POSE_LEAD)) if count <= self.prior.dimension else lead
