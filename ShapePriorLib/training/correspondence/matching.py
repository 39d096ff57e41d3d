"""Correspondence that survives bad cases, and measures of how well it went."""

from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from ...errors import require
from ...geometry.arrays import Array, dot, length, radius
from ...geometry.mesh import Mesh
from ...geometry.overlap import overlap
from ...geometry.procrustes import generalised_procrustes
from ...geometry.tangles import folded_cells
from ...progress import Progress, counted, silent
from ..cohort.failures import FAILURES, described
from ..cohort.poses import aligned
from ..cohort.specimens import Specimen
from ..learn import Settings
from ..trials import reference_mask
from .corresponded import Corresponded, correspond

_MOST_FOLDED_SHARE, _MOST_SLIP = 0.05, 0.6


@dataclass(frozen=True, eq=False)
class Matches:
    """The template's cells, its vertices on each of the named cases, and why it failed on any other."""

    cells: Array
    names: tuple[str, ...]
    vertices: Array
    failures: dict[str, str]

    def on(self, specimens: Sequence[Specimen]) -> list[Corresponded]:
        """Those of the specimens that were matched."""
        template, found = (
            Mesh.from_cells(self.vertices[0], self.cells),
            dict(zip(self.names, self.vertices, strict=True)),
        )
        return [
            Corresponded(one, template.moved_to(found[one.case.name])) for one in specimens if one.case.name in found
        ]


@dataclass(frozen=True, eq=False)
class Agreement:
    """For each matched case, its mesh's Dice against its own mask, its number of folded cells and its slip."""

    dice: Array
    n_folded: Array
    slip: Array

    def faults(self, template: Mesh) -> dict[int, str]:
        """Why a case, by its number, would harm the prior. Thin organs match less well, so the cohort sets the bar."""
        usual, n_cells = float(np.median(self.dice)), len(template.cells)
        least = usual - max(0.12, 8 * float(np.median(np.abs(self.dice - usual))))
        folded = {
            int(index): f"Its mesh has {self.n_folded[index]} folded cells of {n_cells}. Check its mask and landmarks."
            for index in np.flatnonzero(self.n_folded > _MOST_FOLDED_SHARE * n_cells)
        }
        # Only its landmarks tell a tube's two ends apart.
        crossed = {
            int(index): "Its mesh lies on it the wrong way round, going by its shape. Check its landmarks' names."
            for index in np.flatnonzero((self.slip > _MOST_SLIP) & (not len(template.topology.rim)))
        }
        return (
            folded
            | crossed
            | {
                int(index): f"Its mesh matches its mask at Dice {self.dice[index]:.2f}, and most do at {usual:.2f}. "
                "Check that the mask is one piece of the same organ."
                for index in np.flatnonzero(self.dice < least)
            }
        )


def match(specimens: list[Specimen], settings: Settings, progress: Progress = silent) -> Matches:
    """Register one template to the cases, leaving out any that make registration fail."""
    failures: dict[str, str] = {}
    while isinstance(found := _attempt(specimens, settings, progress), str):
        culprits = _culprits(specimens, found, settings)
        require(0 < len(culprits) < len(specimens), f"No template can be made for these cases: {found}")
        failures |= {name: f"The template could not be matched to it: {why}" for name, why in culprits.items()}
        specimens = [one for one in specimens if one.case.name not in culprits]
    names = tuple(one.case.name for one in specimens)
    return Matches(found[0].mesh.cells, names, np.array([case.mesh.points for case in found]), failures)


def measure(cases: list[Corresponded], progress: Progress = silent) -> Agreement:
    jobs = Parallel(return_as="generator")(delayed(_dice)(case) for case in cases)
    dice = list(counted(jobs, len(cases), "Checking the matches", progress))
    n_folded = [np.count_nonzero(folded_cells(case.mesh)) for case in cases]
    return Agreement(np.array(dice), np.array(n_folded), slips([case.mesh for case in cases]))


def slips(meshes: list[Mesh]) -> Array:
    """How far each mesh's vertices lie along its surface from where the cohort has them, in the organ's radii.

    The meshes are aligned by their shapes for this, which no wrong correspondence can hide from as it can from Dice.
    """
    poses = generalised_procrustes(np.array([mesh.points for mesh in meshes]))
    meshes = [mesh.moved_to(pose(mesh.points)) for pose, mesh in zip(poses, meshes, strict=True)]
    meshes = aligned(meshes) if len(meshes) > 2 else meshes
    shapes = np.array([mesh.points / radius(mesh.points) for mesh in meshes])
    usual = np.median(shapes, axis=0)
    offsets = shapes - usual / radius(usual)
    heights = dot(offsets, np.array([mesh.normals for mesh in meshes]))
    return np.sqrt(np.mean(dot(offsets, offsets) - heights**2, axis=1).clip(0))


def outlier_scores(cases: list[Corresponded], usable: Array) -> Array:
    """How much further each aligned shape is from the usable ones' median than is usual, in robust deviations."""
    poses = generalised_procrustes(np.array([case.mesh.points for case in cases]))
    shapes = np.array([pose(case.mesh.points) for pose, case in zip(poses, cases, strict=True)])
    gaps = np.sqrt(np.mean(length(shapes - np.median(shapes[usable], axis=0)) ** 2, axis=1))
    usual = np.median(gaps[usable])
    # A few cases can by chance be all but equally far from their median.
    return (gaps - usual) / max(1.4826 * np.median(np.abs(gaps[usable] - usual)), 0.2 * usual, 1e-6)


def _attempt(specimens: list[Specimen], settings: Settings, progress: Progress = silent) -> list[Corresponded] | str:
    try:
        cases = correspond(specimens, np.random.default_rng(settings.seed), settings.n_points, progress)
    except BrokenExecutor:
        raise  # Every further attempt might fail too, and sound cases would be blamed.
    except FAILURES as error:
        return described(error)
    return cases if all(np.isfinite(case.mesh.points).all() for case in cases) else "the mesh is not finite."


def _culprits(specimens: list[Specimen], why: str, settings: Settings) -> dict[str, str]:
    """Halve a failing group until the failures stand alone. A case can spoil the template as well as its own match."""
    if len(specimens) == 1:
        return {specimens[0].case.name: why}
    culprits: dict[str, str] = {}
    for half in (specimens[::2], specimens[1::2]):
        if isinstance(found := _attempt(half, settings), str):
            culprits |= _culprits(half, found, settings)
    return culprits


def _dice(case: Corresponded) -> float:
    return overlap(case.specimen.frame.mesh_to_ras(case.mesh), reference_mask(case.specimen)).dice
