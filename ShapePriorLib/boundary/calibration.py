"""What cross-validation settles for a boundary model: the weights of the deformation and the limits of the verdict."""

from dataclasses import astuple, dataclass

from ..errors import require


@dataclass(frozen=True)
class Weights:
    """The weights of `fitting.deformation`, whose docstring has the objective.

    `n_votes` is how many independent observations a whole mesh's votes are worth to the shape model. `broad` and `fine`
    are the sizes of the two free deformations, and `knee` is where the sparse error begins, all in units of the shape
    model's own residual. A vote on a hidden boundary errs by a further `hidden` radii. `bias` moves a vote outward by
    that share of its error, `sideways` is the share that is taken of its move along the surface, and a landmark counts
    `landmarks` times as much as its spread says.
    """

    n_votes: float = 60.0
    broad: float = 7.0
    fine: float = 3.5
    knee: float = 8.0
    hidden: float = 0.8
    bias: float = 0.0
    sideways: float = 0.6
    landmarks: float = 0.3

    def __post_init__(self) -> None:
        positive = min(self.n_votes, self.broad, self.fine, self.knee, self.landmarks) > 1e-6
        require(positive and self.hidden >= 0, "The deformation's weights must be positive.")
        require(max(astuple(self)) < 1e4 and abs(self.bias) <= 2 and 0 <= self.sideways <= 1, "A weight is too large.")


@dataclass(frozen=True)
class Limits:
    """A supported fit has at least `support` log odds of lying on the organ, at most the share `guessed` of its size
    behind a guessed boundary, and an expected misplaced size of at most the share `error`."""

    support: float = 1.0
    guessed: float = 0.12
    error: float = 0.5

    def __post_init__(self) -> None:
        require(abs(self.support) < 100 and min(self.guessed, self.error) > 0, "The verdict's limits are out of range.")


@dataclass(frozen=True)
class Calibration:
    """`band_scale` widens the network's predicted error to a band that holds 90% of the true surface."""

    weights: Weights = Weights()
    limits: Limits = Limits()
    band_scale: float = 1.0

    def __post_init__(self) -> None:
        require(0 < self.band_scale < 1e3, f"The uncertainty scale {self.band_scale} is out of range.")
