"""The shape methods, by the names that users choose them with."""

from ..errors import require
from .inference import Method, infer_with_pca
from .shapeforest import infer_with_forest
from .ssc import infer_with_ssc

METHODS: dict[str, Method] = {
    "shapeforest": Method("ShapeForest", "A PCA of the training shapes that resemble this case.", infer_with_forest),
    "ssc": Method("Sparse Shape Composition", "A sparse mix of training shapes, with sparse errors.", infer_with_ssc),
    "pca": Method("Global PCA", "One PCA of all training shapes: the baseline.", infer_with_pca),
}

DEFAULT_METHOD = "ssc"


def method_named(name: str) -> Method:
    require(name in METHODS, f"There is no method {name!r}. Choose one of: {', '.join(METHODS)}.")
    return METHODS[name]
