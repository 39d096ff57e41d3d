"""Three methods of the SSC paper's comparison that move one stored shape: Procrustes, nearest neighbour and splines."""

from functools import partial

import numpy as np

from ...geometry.arrays import Array
from ...geometry.procrustes import align, procrustes_distances
from ...shape.atlas import Atlas
from ...shape.clicks import Clicks
from ...shape.inference import Inference

# Templates are numbered coarse to fine, so the leading vertices cover the shape evenly.
_CONTROL_POINTS = 40


def infer_with_procrustes(atlas: Atlas, clicks: Clicks) -> Inference:
    """The mean shape under a similarity transform."""
    return Inference(
        align(atlas.mean_landmarks[clicks.indices], clicks.points)(atlas.mean), partial(_posed, atlas.mean)
    )


def infer_with_nearest(atlas: Atlas, clicks: Clicks) -> Inference:
    """The training shape whose landmarks are nearest to the clicks, once aligned to them."""

    def regularise(vertices: Array, weights: Array) -> Array:
        nearest = procrustes_distances(atlas.shapes[:, : len(vertices)], vertices).argmin()
        return _posed(atlas.shapes[nearest], vertices, weights)

    shape = atlas.shapes[procrustes_distances(atlas.landmarks[:, clicks.indices], clicks.points).argmin()]
    return Inference(align(shape[atlas.n_vertices + clicks.indices], clicks.points)(shape), regularise)


def infer_with_splines(atlas: Atlas, clicks: Clicks) -> Inference:
    """The mean shape bent through the clicks or, to regularise a mesh, through some evenly spread vertices."""

    def regularise(vertices: Array, weights: Array) -> Array:
        return warped(atlas.mean, np.arange(len(vertices))[:_CONTROL_POINTS], vertices[:_CONTROL_POINTS])

    return Inference(warped(atlas.mean, atlas.n_vertices + clicks.indices, clicks.points), regularise)


def warped(shape: Array, rows: Array, targets: Array) -> Array:
    """An `(N, d)` shape under the thin-plate spline that takes its points `rows` to `targets`."""
    from scipy.interpolate import RBFInterpolator  # Slow to import, and the default methods do without it.

    shape = align(shape[rows], targets)(shape)
    spreads = np.linalg.svd(shape[rows] - shape[rows].mean(axis=0), compute_uv=False)
    # Points in one plane, or on one line in 2D, leave an affine map open; the similarity then stands in for it.
    spans_space = spreads[-1] > 0.05 * spreads[0]
    # The kernel of least bending is r² log r in 2D and r in 3D.
    kernel = "thin_plate_spline" if spans_space and shape.shape[1] == 2 else "linear"
    return shape + RBFInterpolator(shape[rows], targets - shape[rows], kernel=kernel, degree=int(spans_space))(shape)


def _posed(shape: Array, vertices: Array, weights: Array) -> Array:
    return align(shape[: len(vertices)], vertices, weights)(shape)
