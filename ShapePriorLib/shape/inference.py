"""The one interface of the shape methods."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from ..geometry.arrays import Array
from .atlas import Atlas
from .clicks import Clicks
from .gaussian import GaussianModel
from .posterior import condition

Regulariser: TypeAlias = Callable[[Array, Array], Array]


@dataclass(frozen=True, eq=False)
class Inference:
    """What a method makes of some clicks.

    `shape` is `(n + m, d)`, in the clicks' frame. `regularise(vertices, weights)` takes `(n, d)` vertices and their
    precisions in 1/mm², and returns the `(n + m, d)` shape that the method allows nearest to them.
    """

    shape: Array
    regularise: Regulariser


@dataclass(frozen=True)
class Method:
    """A way to infer shapes. A `screened` method is handed only the clicks that agree with each other."""

    label: str
    summary: str
    infer: Callable[[Atlas, Clicks], Inference]
    screened: bool = True


def posterior_shape(model: GaussianModel, atlas: Atlas, clicks: Clicks) -> Array:
    """A Gaussian model's posterior mean, in the clicks' frame."""
    posterior = condition(model, clicks, atlas.click_model)
    return posterior.pose(model.shape(posterior.coefficients))


def infer_with_model(model: GaussianModel, atlas: Atlas, clicks: Clicks) -> Inference:
    """The posterior mean of a Gaussian model, which then regularises with the modes that hold 99% of its variance."""
    return Inference(posterior_shape(model, atlas, clicks), model.keeping(0.99).regularise)


def infer_with_pca(atlas: Atlas, clicks: Clicks) -> Inference:
    return infer_with_model(atlas.model, atlas, clicks)
