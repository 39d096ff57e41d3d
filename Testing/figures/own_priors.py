"""What a user's own cases give: a prior trained on a few, and a shipped one to which a few are added."""

from collections.abc import Sequence

from joblib import Parallel, delayed

import ShapePriorLib as sp
from ShapePriorLib.io.cohort import Case
from ShapePriorLib.io.protocols import read_protocol

from .cells import Table, count, least, mean, share, with_test_fold
from .measuring import ROOT, Measurer, shipped
from .starts import DICE, no_click_study

_N_TRAINED, _N_ADDED = 30, 5
_GROWN = {
    "`any`, kidney": ("any", "abdomen_mr/kidney"),
    "`any`, spleen": ("any", "abdomen_mr/spleen"),
    "`any`, liver": ("any", "abdomen_mr/liver"),
    "`hippocampus`, MICCAI brains, no click": ("hippocampus", "brain_t1/hippocampus"),
}


def small_cohort(measurer: Measurer) -> Table:
    cases, protocol = measurer.cases("hippocampus/cohort"), read_protocol(ROOT / "Resources/Protocols/hippocampus.json")
    taught = [case for case in cases if case.fold == 0][:_N_TRAINED]
    prior = measurer.remembered(lambda: sp.train(taught, protocol).prior, taught, protocol)
    scores = measurer.scores(measurer.folds(prior, [case for case in cases if case.fold][::2]))
    yield "Training cases", "Other cases", "Dice", "Worst", "In band"
    yield len(taught), count(scores), with_test_fold(scores, "dice"), least(scores, "dice"), share(scores, "coverage")


def added_cases(measurer: Measurer) -> Table:
    splits = [_split(measurer.cases(table), measurer.trial or _N_ADDED) for _, table in _GROWN.values()]
    starts = [shipped(name) for name, _ in _GROWN.values()]
    jobs = (delayed(_grown)(prior, added) for prior, (added, _) in zip(starts, splits, strict=True))
    grown = measurer.remembered(lambda: Parallel()(jobs), _grown, splits, *starts)
    yield "Prior", "Cases added", "Other cases", "Before", "After"
    for label, (added, unseen), before, after in zip(_GROWN, splits, starts, grown, strict=True):
        folds = (measurer.folds(prior, unseen) for prior in (before, after))
        found = [measurer.scores(one) if before.is_general else measurer.study(no_click_study, one) for one in folds]
        yield label, len(added), count(found[1]), *(mean(one, "dice" if before.is_general else DICE) for one in found)
    own = measurer.cases("hippocampus/cohort")[::10]
    found = [measurer.scores(measurer.folds(prior, own)) for prior in (starts[-1], grown[-1])]
    yield "The same, on its training scans", len(added), count(found[1]), *(mean(one, "dice") for one in found)


def _split(cases: Sequence[Case], n_added: int) -> tuple[list[Case], list[Case]]:
    """One case of each of the first subjects, taking the sides in turn; and every case of the other subjects."""
    subjects = list(dict.fromkeys(case.subject for case in cases))[:n_added]
    theirs = [[case for case in cases if case.subject == subject] for subject in subjects]
    added = [own[number % len(own)] for number, own in enumerate(theirs)]
    return added, [case for case in cases if case.subject not in subjects]


def _grown(prior: sp.Prior, cases: Sequence[Case]) -> sp.Prior:
    for case in cases:
        prior = sp.add_case(prior, case.image, case.segmentation, label=case.label, side=case.side)
    return prior
