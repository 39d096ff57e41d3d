"""Building one shipped prior, with its card."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from ..boundary.calibration import Calibration
from ..boundary.model import BoundaryModel
from ..io.cohort import write_cohort
from ..io.prior_file import GENERAL_PRIORS, load_prior, shipped_priors
from ..io.protocols import read_protocol
from ..io.volumes import read_volume
from ..parts.prior import GroupPrior
from ..parts.segment import segmenting
from ..prior import ModelCard, Prior
from ..progress import Progress, part_of
from ..steps import finish
from ..training.correspondence.corresponded import Corresponded
from ..training.correspondence.registration import Template
from ..training.learn import Settings, learn_prior
from ..training.preparation import Prepared, prepare
from ..training.scoring import calibrated
from ..training.validation import Fold, folds_of_prior, save_folds, train_folds, training_folds
from ..training.workspace import Workspace
from . import subcortical
from .cards import with_measured_card
from .cohorts import BRAIN_LABELS, Sources
from .general import Curriculum, train_general
from .pool import ORGANS, Group, groups_of, sliced

# In the order of building, since every other network starts from a general one: each prior's effort and vertices.
RECIPES: dict[str, tuple[float, int | None]] = {
    "any": (1.0, None),
    "any-2d": (0.8, None),
    "hippocampus": (2.2, None),
    "liver": (2.5, None),
    "lung-left": (1.0, None),
    "lung-right": (1.0, None),
    "left-ventricle": (1.0, None),
    "fetal-head": (1.0, None),
    "spleen": (1.0, 1500),
    "prostate": (1.0, 1000),
    "left-atrium": (1.0, 1500),
    "thalamus": (0.6, 700),
    "caudate": (0.6, 900),
    "putamen": (0.6, 700),
    "pallidum": (0.6, 500),
    "amygdala": (0.6, 500),
    "accumbens": (0.6, 500),
    "lateral-ventricle": (0.6, 1400),
}
_GENERAL_UPDATES = 10_000
_CALIBRATED_ON = {3: ("liver", "hippocampus", "thalamus", "putamen"), 2: ("left-ventricle", "fetal-head", "lung-left")}
_LEAST_ERROR_LIMIT = 0.3
# The general networks have seen fold 0.
UNSEEN_FOLDS = (1, 2)


@dataclass(frozen=True)
class Builder:
    """`work` gets a folder for each prior, with its cohort table and its folds."""

    sources: Sources
    protocols: Path
    work: Path
    effort: float = 1.0

    def build(self, name: str, progress: Progress) -> Prior:
        if name in GENERAL_PRIORS.values():
            prior, folds = self._calibrated_general(self._general(name, progress)), list[Fold]()
        else:
            prior, folds = self._anatomy(name, progress)
        others = [folds_of_prior(prior, cases)[1] for _, cases in self.sources.measured(name)]
        return with_measured_card(name, prior, others or [folds])

    def build_folds(self, name: str, progress: Progress) -> None:
        """Only the folds that cross-validate a prior."""
        prepared, settings, workspace = self._prepare(name, progress)
        folds = train_folds(prepared, settings, workspace, UNSEEN_FOLDS, part_of(progress, 0.2, 0.9))
        save_folds(calibrated(None, folds, part_of(progress, 0.9, 1))[1], self.work / name)

    def build_group(self, priors: Mapping[str, Prior], progress: Progress) -> GroupPrior:
        """`subcortical`, on the `priors` of its structures."""
        protocol, work = read_protocol(self.protocols / f"{subcortical.NAME}.json"), self.work / subcortical.NAME
        group = subcortical.build_subcortical(priors, self.sources, protocol, work, self.effort, progress)
        scans = ((read_volume(case.file("image")), case) for case in subcortical.measured_brains(self.sources))
        dice = [
            subcortical.dice_of(finish(segmenting(scan, None, group)), read_volume(case.file("segmentation")).array)
            for scan, case in scans
        ]
        return subcortical.with_card(group, np.array(dice))

    def _calibrated_general(self, prior: Prior) -> Prior:
        """On folds of the training cohorts that it has not seen."""
        folds: list[Fold] = []
        for organ in _CALIBRATED_ON[prior.dimension]:
            cases = [
                replace(case, landmarks=None, clicks=None)
                for case in self.sources.cases(organ)
                if case.image and case.fold
            ]
            specimens = [
                one for fold in folds_of_prior(prior, cases[:: len(cases) // 12 or 1])[1] for one in fold.held_out
            ]
            folds.append(Fold(len(folds), prior, specimens))
        pooled, *each = (_calibration(prior, some) for some in (folds, *([fold] for fold in folds)))
        # The next organ may be a harder one than these. It is no less sound for that, and its band must still hold.
        limits = replace(pooled.limits, error=max(pooled.limits.error, _LEAST_ERROR_LIMIT))
        calibration = replace(pooled, limits=limits, band_scale=max(one.band_scale for one in each))
        assert prior.boundary is not None
        return replace(prior, boundary=replace(prior.boundary, calibration=calibration))

    def _general(self, name: str, progress: Progress) -> Prior:
        protocol, effort = read_protocol(self.protocols / f"{name}.json"), RECIPES[name][0] * self.effort
        dimension, rng = 2 if name == GENERAL_PRIORS[2] else 3, np.random.default_rng(0)
        groups: list[Group] = []
        for one in range(3, dimension - 1, -1):
            jobs = (
                delayed(groups_of)(organ, one, self.sources, np.random.default_rng(seed))
                for seed, organ in enumerate(ORGANS[one])
            )
            found = [group for some in Parallel()(jobs) for group in some]
            groups += (
                found
                if one == dimension
                else [group for group in (sliced(whole, rng) for whole in found) if group.examples]
            )
        curriculum = Curriculum.of(groups, rng)
        network = train_general(curriculum, max(round(effort * _GENERAL_UPDATES), 10), rng, progress)
        return Prior(protocol, ModelCard(*curriculum.counts()), curriculum.atlas, BoundaryModel(network))

    def _prepare(self, name: str, progress: Progress) -> tuple[Prepared, Settings, Workspace]:
        cases, (effort, n_points), workspace = self.sources.cases(name), RECIPES[name], Workspace(self.work / name)
        protocol = read_protocol(self.protocols / f"{name}.json")
        settings = Settings(0, effort * self.effort, n_points, thorough=True)
        write_cohort(cases, self.work / name / "cohort.csv")
        return prepare(cases, protocol, settings, workspace, progress=part_of(progress, 0, 0.2)), settings, workspace

    def _anatomy(self, name: str, progress: Progress) -> tuple[Prior, list[Fold]]:
        (prepared, settings, workspace), is_brain = self._prepare(name, progress), name in BRAIN_LABELS
        protocol = read_protocol(self.protocols / f"{name}.json")
        # A network labelled the heads, so they calibrate a brain's prior but do not measure it.
        lighter = replace(settings, effort=settings.effort / 2, detector=False) if is_brain else settings
        with training_folds(prepared, lighter, workspace, UNSEEN_FOLDS[: 2 - is_brain]) as wait:
            prior = learn_prior(
                _on_released_mesh(name, prepared.cases), protocol, settings, part_of(progress, 0.2, 0.9)
            )
            folds = wait(part_of(progress, 0.9, 1))
        assert not isinstance(folds, str), folds
        prior = replace(
            prior, atlas=replace(prior.atlas, shapes=prior.atlas.shapes.astype(np.float16).astype(np.float32))
        )
        tuned, folds = calibrated(prior, folds)
        save_folds(folds, self.work / name)
        return tuned or prior, folds


def _calibration(prior: Prior, folds: list[Fold]) -> Calibration:
    boundary = (calibrated(prior, folds)[0] or prior).boundary
    assert boundary is not None
    return boundary.calibration


def _on_released_mesh(name: str, cases: list[Corresponded]) -> list[Corresponded]:
    """A prior keeps its mesh from release to release, so that saved scenes open and vertices still correspond."""
    if name not in shipped_priors():
        return cases
    atlas = load_prior(name).atlas
    template = Template(atlas.mean_mesh, atlas.mean_landmarks)
    return [replace(case, mesh=template.register(case.specimen.surface.bare(), case.specimen.guides)) for case in cases]
