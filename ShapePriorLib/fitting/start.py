"""What the landmarks alone say, for one side."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry.arrays import Array
from ..geometry.frame import Frame
from ..prior import Prior
from ..shape.clicks import Clicks
from ..shape.inference import Inference, Method
from ..shape.outliers import Screening, screen


@dataclass(frozen=True, eq=False)
class Start:
    """All the `placed` landmarks in a frame, and the `screening` that says which of them agree."""

    prior: Prior
    method: Method
    frame: Frame
    placed: Clicks
    screening: Screening

    @classmethod
    def of(
        cls,
        prior: Prior,
        method: Method,
        frame: Frame,
        landmarks: Mapping[str, Array],
        has_scale: bool,
        distrusted: Collection[str] = (),
    ) -> "Start":
        names = prior.protocol.landmark_names
        points = frame.to_model(np.array(list(landmarks.values())))
        placed = Clicks(np.array([names.index(name) for name in landmarks]), points, has_scale)
        trusted = placed.subset(np.array([name not in distrusted for name in landmarks]))
        return cls(prior, method, frame, placed, screen(prior.atlas, trusted))

    @property
    def clicks(self) -> Clicks:
        """The clicks that the method is given."""
        return self.screening.clicks if self.method.screened else self.placed

    @cached_property
    def inference(self) -> Inference:
        return self.method.infer(self.prior.atlas, self.clicks)

    @property
    def dropped(self) -> tuple[str, ...]:
        names = self.prior.protocol.landmark_names
        return tuple(names[index] for index in self.placed.indices if index not in self.screening.clicks.indices)

    @property
    def unit_mm(self) -> float:
        """The length of one of the prior's millimetres in the scan: 1, unless the scan has no pixel spacing."""
        return 1.0 if self.placed.has_scale else self.screening.posterior.pose.scale
