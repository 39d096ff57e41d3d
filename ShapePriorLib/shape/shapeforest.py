"""ShapeForest (Grbić, Swee, Ionasec): a PCA built for each case from the shapes that the forest votes for."""

from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import Array
from .atlas import Atlas
from .clicks import Clicks
from .gaussian import GaussianModel
from .inference import Inference, posterior_shape
from .posterior import condition

# The paper's 30% of a small cohort would span too little. Some are left out all the same, or nothing is selected.
FEWEST_SELECTED = 50
# The cost of a step grows with the square of their number.
_MOST_SELECTED = 200


@dataclass(frozen=True, eq=False)
class Selection:
    """Every training shape's votes, and the numbers of the chosen shapes, most voted first."""

    votes: Array
    members: Array


def select(
    atlas: Atlas,
    clicks: Clicks,
    share: float = 0.3,
    climb_above_mm: float | None = 0.0,
    fewest: int = FEWEST_SELECTED,
) -> Selection:
    """Vote with the landmarks' posterior means, which fills in the missing ones and discounts click noise."""
    model = atlas.landmark_model
    landmarks = model.shape(condition(model, clicks, atlas.click_model).coefficients)
    return _select(atlas, landmarks, share, climb_above_mm, fewest)


def select_for_surface(
    atlas: Atlas, vertices: Array, precisions: Array, share: float = 0.3, climb_above_mm: float | None = 0.0
) -> Selection:
    """Vote with the landmarks that a whole surface implies."""
    landmarks = atlas.leading_model.regularise(vertices, precisions)[atlas.n_vertices :]
    return _select(atlas, landmarks, share, climb_above_mm, FEWEST_SELECTED)


def infer_with_forest(
    atlas: Atlas, clicks: Clicks, share: float = 0.3, climb_above_mm: float | None = 0.0
) -> Inference:
    """Equation 2: the constrained model, conditioned on the clicks. It is chosen again for each better surface."""

    def regularise(vertices: Array, precisions: Array) -> Array:
        selection = select_for_surface(atlas, vertices, precisions, share, climb_above_mm)
        return _constrained_model(atlas, selection).regularise(vertices, precisions)

    model = _constrained_model(atlas, select(atlas, clicks, share, climb_above_mm))
    return Inference(posterior_shape(model, atlas, clicks), regularise)


def _constrained_model(atlas: Atlas, selection: Selection) -> GaussianModel:
    return GaussianModel.spanning(atlas.shapes[selection.members[:_MOST_SELECTED]])


def _select(atlas: Atlas, landmarks: Array, share: float, climb_above_mm: float | None, fewest: int) -> Selection:
    landmarks = atlas.forest.aligned(landmarks)
    votes = atlas.forest.votes(landmarks, climb_above_mm)
    gaps = ((atlas.forest.landmarks - landmarks) ** 2).sum(axis=(1, 2))
    count = max(round(share * len(votes)), min(fewest, round(0.8 * len(votes))))
    return Selection(votes, np.lexsort((gaps, -votes))[:count])
