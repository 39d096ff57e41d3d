"""Building one shipped prior, with its card."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from ..boundary.model import BoundaryModel
from ..io.cohort import write_cohort
from ..io.prior_file import GENERAL_PRIORS, load_prior, shipped_priors
from ..io.protocols import read_protocol
from ..parts.prior import GroupPrior
from ..prior import ModelCard, Prior, Protocol
from ..progress import Progress, part_of
from ..training.correspondence.corresponded import Corresponded
from ..training.correspondence.registration import Template
from ..training.learn import Settings, learn_prior
from ..training.preparation import prepare
from ..training.scoring import calibrated, with_card
from ..training.validation import Fold, folds_of_prior, save_folds, training_folds
from ..training.workspace import Workspace
from . import subcortical
from .cohorts import BRAIN_LABELS, MEASURED, Sources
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
_UNSEEN_FOLDS = (1, 2)


@dataclass(frozen=True)
class Builder:
    """`work` gets a folder for each prior, with its cohort table and its folds."""

    sources: Sources
    protocols: Path
    work: Path
    effort: float = 1.0

    def build(self, name: str, progress: Progress) -> Prior:
        protocol, (effort, n_points) = read_protocol(self.protocols / f"{name}.json"), RECIPES[name]
        if name in GENERAL_PRIORS.values():
            return self.assess_general(name, self._general(name, protocol, effort * self.effort, progress))
        prior = self._anatomy(name, protocol, Settings(effort=effort * self.effort, n_points=n_points), progress)
        if name in MEASURED and (prior.boundary is None or name in BRAIN_LABELS):
            folds = folds_of_prior(prior, self.sources.measured(name)[0][1])[1]
            prior = with_card(prior, folds, MEASURED[name][0][2])
        return prior

    def build_group(self, priors: Mapping[str, Prior], progress: Progress) -> GroupPrior:
        """`subcortical`, on the `priors` of its structures."""
        protocol, work = read_protocol(self.protocols / f"{subcortical.NAME}.json"), self.work / subcortical.NAME
        group = subcortical.build_subcortical(priors, self.sources, protocol, work, self.effort, progress)
        return subcortical.with_card(group, self.sources)

    def assess_general(self, name: str, prior: Prior) -> Prior:
        """Calibrated on folds of the training cohorts that it has not seen, and measured on other cohorts."""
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
        boundary, accuracy = (calibrated(prior, folds)[0] or prior).boundary, {}
        assert boundary is not None
        # The next organ may be a harder one than these, and is no less sound for that.
        limits = replace(boundary.calibration.limits, error=max(boundary.calibration.limits.error, _LEAST_ERROR_LIMIT))
        prior = replace(prior, boundary=replace(boundary, calibration=replace(boundary.calibration, limits=limits)))
        for label, cases in self.sources.measured(name):
            card = with_card(prior, folds_of_prior(prior, cases)[1], "").card
            accuracy[f"Dice, {label}"] = card.accuracy["Dice after refinement"]
        note = "From simulated clicks, on subjects that it has not seen. " + " ".join(
            dict.fromkeys(one[2] for one in MEASURED[name])
        )
        return replace(prior, card=replace(prior.card, validation=note, accuracy=accuracy))

    def _general(self, name: str, protocol: Protocol, effort: float, progress: Progress) -> Prior:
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

    def _anatomy(self, name: str, protocol: Protocol, settings: Settings, progress: Progress) -> Prior:
        cases, folder, is_brain = self.sources.cases(name), self.work / name, name in BRAIN_LABELS
        write_cohort(cases, folder / "cohort.csv")
        prepared = prepare(
            cases, protocol, settings, workspace := Workspace(folder), progress=part_of(progress, 0, 0.2)
        )
        # A network labelled the heads, so they calibrate a brain's prior but do not measure it.
        lighter = replace(settings, effort=settings.effort / 2, detector=False) if is_brain else settings
        with training_folds(prepared, lighter, workspace, _UNSEEN_FOLDS[: 2 - is_brain]) as wait:
            prior = learn_prior(
                _on_released_mesh(name, prepared.cases), protocol, settings, part_of(progress, 0.2, 0.9)
            )
            folds = wait(part_of(progress, 0.9, 1))
        assert not isinstance(folds, str), folds
        prior = replace(
            prior, atlas=replace(prior.atlas, shapes=prior.atlas.shapes.astype(np.float16).astype(np.float32))
        )
        tuned, folds = calibrated(prior, folds)
        save_folds(folds, folder)
        note = (
            "Fold 0 is left out: the general network saw it."
            if prior.boundary
            else "It was never measured on real scans."
        )
        return tuned or prior if is_brain else with_card(tuned or prior, folds, note)


def _on_released_mesh(name: str, cases: list[Corresponded]) -> list[Corresponded]:
    """A prior keeps its mesh from release to release, so that saved scenes open and vertices still correspond."""
    if name not in shipped_priors():
        return cases
    atlas = load_prior(name).atlas
    template = Template(atlas.mean_mesh, atlas.mean_landmarks)
    return [replace(case, mesh=template.register(case.specimen.surface.bare(), case.specimen.guides)) for case in cases]
