"""Making the template: the cohort's own mean shape, evenly meshed."""

from collections import Counter

import numpy as np
from joblib import Parallel, delayed
from scipy.ndimage import gaussian_filter

from ...geometry.arrays import Array, dot, radius
from ...geometry.contour import contour, pieces
from ...geometry.mesh import Mesh
from ...geometry.procrustes import Similarity, align, generalised_procrustes
from ...geometry.rasterise import fill
from ...geometry.remesh import remesh
from ..cohort.specimens import Specimen
from .registration import Template

_MOST_CASES = 24
_MOST_ROUGH_POINTS = 3000
_LEAST_OVERLAP = 0.7


def make_template(specimens: list[Specimen], n_points: int, rng: np.random.Generator) -> Template:
    """A rough average of the cases is registered to some of them, and the mean of the results is meshed again."""
    openings = Counter(_n_openings(specimen.surface) for specimen in specimens).most_common(1)[0][0]
    usual = [specimen for specimen in specimens if _n_openings(specimen.surface) == openings]
    chosen = [usual[index] for index in rng.permutation(len(usual))[:_MOST_CASES]]
    poses = _poses(chosen)
    surfaces = [s.surface.bare().moved_to(pose(s.surface.points)) for s, pose in zip(chosen, poses, strict=True)]
    landmarks = np.array([pose(s.guides) for s, pose in zip(chosen, poses, strict=True)])
    rough, rough_landmarks = _rough_shape(surfaces, landmarks, bool(openings))
    count = min(n_points, _MOST_ROUGH_POINTS)
    first = Template(remesh(rough, count, rng), rough_landmarks)

    meshes = Parallel()(delayed(first.register)(*pair) for pair in zip(surfaces, landmarks, strict=True))
    shapes = [np.vstack([mesh.points, points]) for mesh, points in zip(meshes, landmarks, strict=True)]
    mean = np.mean([align(shape[:count], first.mesh.points)(shape) for shape in shapes], axis=0)
    return Template(coarse_to_fine(remesh(first.mesh.moved_to(mean[:count]), n_points, rng)), mean[count:])


def coarse_to_fine(mesh: Mesh) -> Mesh:
    """The mesh renumbered so that any number of leading vertices cover it evenly."""
    order = spread_order(mesh.points)
    return Mesh.from_cells(mesh.points[order], np.argsort(order)[mesh.cells])


def spread_order(points: Array, count: int = 1000) -> Array:
    """A permutation that starts with `count` points, each the furthest from those before it."""
    order, gaps = [0], np.full(len(points), np.inf)
    for _ in range(min(count, len(points)) - 1):
        np.minimum(gaps, dot(points - points[order[-1]], points - points[order[-1]]), out=gaps)
        gaps[order[-1]] = -1
        order.append(int(gaps.argmax()))
    return np.r_[order, np.setdiff1d(np.arange(len(points)), order)].astype(int)


def _n_openings(surface: Mesh) -> int:
    closed = surface.dimension == 2 or len(surface.cells) == 2 * len(surface.points) - 4
    return 0 if closed else len(np.unique(surface.topology.rim_loops))


def _rough_shape(surfaces: list[Mesh], landmarks: Array, is_open: bool) -> tuple[Mesh, Array]:
    """The cases' average solid or else the most central of the simplest cases, with its landmarks.

    Tubes have no inside to average. Thin parts do not overlap, so their average has tears and tunnels.
    """
    tunnels, mean = np.array([_n_tunnels(surface) for surface in surfaces]), landmarks.mean(axis=0)
    if not is_open:
        average, overlap = _average_solid(surfaces)
        excess = _n_tunnels(average) - tunnels.min()
        if excess < 0 or (excess == 0 and overlap >= _LEAST_OVERLAP):
            return average, mean
    central = np.lexsort((((landmarks - mean) ** 2).sum(axis=(1, 2)), tunnels))[0]
    return surfaces[central], landmarks[central]


def _n_tunnels(surface: Mesh) -> int:
    """Of a connected surface, by Euler's formula. Each opening of a tube counts as half of one."""
    if surface.dimension == 2:
        return 0
    return (2 - surface.bare().topology.euler_characteristic) // 2


def _poses(specimens: list[Specimen]) -> list[Similarity]:
    """Turned by the landmarks; centred and sized by the surface, which is the steadier guide."""
    size = float(np.median([radius(specimen.surface.points) for specimen in specimens]))
    poses = []
    for specimen, turn in zip(specimens, generalised_procrustes(np.array([s.guides for s in specimens])), strict=True):
        scale = size / radius(specimen.surface.points)
        poses.append(Similarity(turn.rotation, scale, -scale * turn.rotation @ specimen.surface.points.mean(axis=0)))
    return poses


def _average_solid(surfaces: list[Mesh]) -> tuple[Mesh, float]:
    """The region that most cases cover, at the level that gives it their mean size; and the share of them within it."""
    low = np.min([surface.points.min(axis=0) for surface in surfaces], axis=0)
    high = np.max([surface.points.max(axis=0) for surface in surfaces], axis=0)
    dimension = len(low)
    step = np.prod(high - low) ** (1 / dimension) / (300 if dimension == 2 else 70)
    low, shape = low - 3 * step, tuple(np.ceil((high - low) / step).astype(int) + 7)
    counts = np.zeros(shape, np.float32)
    for surface in surfaces:
        counts += fill(surface.capped().moved_to((surface.capped().points - low) / step), shape)
    shares = gaussian_filter(counts / len(surfaces), 1.5)
    level = float(np.sort(shares, axis=None)[-int(shares.sum())])
    mesh = pieces(contour(shares, level))[0].outward()
    return mesh.moved_to(mesh.points * step + low), float(counts[shares >= level].sum() / counts.sum())
