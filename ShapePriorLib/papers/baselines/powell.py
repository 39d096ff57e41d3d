"""The ShapeForest paper's own start (section 4.3): five modes, fitted one after another by Powell's method."""

from ...geometry.arrays import Array
from ...geometry.procrustes import align
from ...shape.atlas import Atlas
from ...shape.clicks import Clicks
from ...shape.gaussian import GaussianModel
from ...shape.inference import Inference
from ...shape.shapeforest import select

N_MODES = 5
# The paper gives no bounds. These, in standard deviations, are the customary ones.
_BOUNDS = (-3.0, 3.0)


def powell_start(model: GaussianModel, atlas: Atlas, clicks: Clicks) -> Inference:
    """Each leading mode in turn takes the value that best matches the clicks, which are taken to be exact."""
    from scipy.optimize import minimize  # Slow to import, and the default methods do without it.

    def misfit(amount: Array, landmarks: Array, mode: Array) -> float:
        moved = landmarks + amount * mode
        return float(((align(moved, clicks.points)(moved) - clicks.points) ** 2).sum())

    rows, shape = atlas.n_vertices + clicks.indices, model.mean
    for mode in model.modes[:N_MODES]:
        options = {"xtol": 0.01, "maxiter": 1}
        best = minimize(misfit, [0.0], (shape[rows], mode[rows]), "Powell", bounds=[_BOUNDS], options=options)
        shape = shape + best.x * mode
    return Inference(align(shape[rows], clicks.points)(shape), model.keeping(0.99).regularise)


def infer_with_powell(atlas: Atlas, clicks: Clicks) -> Inference:
    return powell_start(atlas.model_of(select(atlas, clicks).members), atlas, clicks)
