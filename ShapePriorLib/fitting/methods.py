"""The shape methods, by the names that users choose them with."""

from functools import partial
from math import inf

from ..errors import require
from ..papers.baselines.mixture import infer_with_mixture
from ..papers.baselines.powell import infer_with_powell
from ..papers.baselines.search import infer_with_ransac, infer_with_search
from ..papers.baselines.warps import infer_with_nearest, infer_with_procrustes, infer_with_splines
from ..shape.inference import Method, infer_with_pca
from ..shape.shapeforest import infer_with_forest
from ..shape.ssc import infer_with_ssc

_infer_without_errors = partial(infer_with_ssc, error_penalty=inf)

METHODS: dict[str, Method] = {
    "shapeforest": Method("ShapeForest", "A PCA of the training shapes that resemble this case.", infer_with_forest),
    "ssc": Method("Sparse Shape Composition", "A sparse mix of training shapes, with sparse errors.", infer_with_ssc),
    "pca": Method("Global PCA", "One PCA of all training shapes: the baseline.", infer_with_pca),
    "shapeforest-no-sso": Method(
        "ShapeForest, leaves only",
        "For comparison: ShapeForest without shape selection optimisation.",
        partial(infer_with_forest, climb_above_mm=None),
    ),
    "powell": Method(
        "ShapeForest, Powell start", "For comparison: five modes fitted as if the clicks were exact.", infer_with_powell
    ),
    **{
        f"mixture{count}": Method(
            f"Mixture of {count} Gaussians",
            f"For comparison: the PCA of the nearest of {count} clusters of training shapes.",
            partial(infer_with_mixture, n_components=count),
        )
        for count in (2, 5, 10)
    },
    # The SSC paper compares how these bear wrong landmarks, so they are handed every click.
    **{
        name: Method(label, f"For comparison: {summary}", infer, screened=False)
        for name, label, summary, infer in (
            ("procrustes", "Procrustes", "the mean shape, moved, turned and scaled.", infer_with_procrustes),
            ("sms", "Shape model search", "the shape step of an active shape model.", infer_with_search),
            ("ransac", "Shape model search, RANSAC", "the search on the points that agree.", infer_with_ransac),
            ("nearest", "Nearest neighbour", "the one training shape that fits best.", infer_with_nearest),
            ("tps", "Thin-plate spline", "the mean shape, bent through the clicks.", infer_with_splines),
            ("ssc-no-errors", "SSC, no error term", "SSC trusting every click.", _infer_without_errors),
        )
    },
}

DEFAULT_METHOD = "ssc"


def method_named(name: str) -> Method:
    require(name in METHODS, f"There is no method {name!r}. Choose one of: {', '.join(METHODS)}.")
    return METHODS[name]
