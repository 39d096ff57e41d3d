"""A cohort's folds, as the experiments use them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ...geometry.arrays import Array
from ...io.cohort import read_cohort
from ...io.prior_file import SUFFIX, load_prior
from ...prior import Prior, Protocol
from ...progress import Progress, part_of, silent
from ...shape.atlas import Atlas
from ...training.cohort.specimens import Specimen
from ...training.correspondence.corresponded import Corresponded, correspond, share_vertices
from ...training.correspondence.registration import Template
from ...training.learn import Settings
from ...training.preparation import prepare
from ...training.validation import load_folds, save_folds, split, train_folds
from ...training.workspace import Workspace
from ..datasets.clicking import ClickRecipe


@dataclass(frozen=True, eq=False)
class Part:
    """One fold: its prior, the cases that it was learned from, and those that it is tried on."""

    number: int
    prior: Prior
    kept: list[Specimen]
    held_out: list[Specimen]
    matched: dict[str, Array] = field(default_factory=dict)

    @cached_property
    def recipe(self) -> ClickRecipe:
        """For clicks that the cohort does not have."""
        return ClickRecipe.like(self.prior.atlas.click_model)

    @cached_property
    def training_cases(self) -> list[Corresponded]:
        return correspond(self.kept, np.random.default_rng(0))

    def true_vertices(self, case: Specimen) -> Array:
        """The prior's `(n, d)` vertices on a held-out case, where training would have put them."""
        if not self.matched:
            points = _matched(self.prior.atlas, self.kept, self.held_out)
            self.matched.update(zip((one.case.name for one in self.held_out), points, strict=True))
        return self.matched[case.case.name]


def _matched(atlas: Atlas, kept: list[Specimen], held_out: list[Specimen]) -> list[Array]:
    meshes = share_vertices(kept + held_out)
    if meshes and np.array_equal(meshes[0].cells, atlas.cells):
        return [mesh.points for mesh in meshes[len(kept) :]]
    template = Template(atlas.mean_mesh, atlas.mean_landmarks)
    return [template.register(one.surface, one.landmarks).points for one in held_out]


def label_of(table: Path) -> str:
    """A cohort goes by its table's name or, if that is cohort.csv, by its folder's."""
    return table.resolve().parent.name if table.stem.casefold() == "cohort" else table.stem


def open_parts(
    table: Path, settings: Settings, with_images: bool, folder: Path | None = None, progress: Progress = silent
) -> list[Part]:
    """The folds that are saved in `folder`, or else new ones. Only folds that have learned the images are saved."""
    saved = sorted(folder.glob(f"fold*{SUFFIX}")) if folder else []
    protocol = load_prior(saved[0]).protocol if saved else Protocol(label_of(table))
    cases = [case if with_images else replace(case, image=None) for case in read_cohort(table)]
    workspace = Workspace(None)
    prepared = prepare(cases, protocol, settings, workspace, progress=part_of(progress, 0, 0.2))
    if folder and saved:
        folds = load_folds(prepared, folder)
    else:
        folds = train_folds(prepared, settings, workspace, progress=part_of(progress, 0.2, 1))
        if folder and with_images:
            save_folds(folds, folder)
    sides = split(prepared)
    return [Part(fold.number, fold.prior, *sides[fold.number]) for fold in folds]
