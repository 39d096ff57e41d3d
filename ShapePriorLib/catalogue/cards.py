"""The measured figures on a shipped prior's model card."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..prior import Prior
from ..training.scoring import Score, card_scores, with_scores
from ..training.validation import Fold
from .cohorts import MEASURED


def with_measured_card(
    name: str,
    prior: Prior,
    cohorts: Sequence[Sequence[Fold]],
    score: Callable[[Sequence[Fold]], list[Score]] = card_scores,
) -> Prior:
    """`cohorts` are the prior's tables in `MEASURED`, each in its folds, or else the folds of its own cohort."""
    if name not in MEASURED:
        imaged, unimaged = "Fold 0 is left out: the general network saw it.", "It was never measured on real scans."
        return with_scores(prior, cohorts[0], score(cohorts[0]), imaged if prior.boundary else unimaged)
    remarks = " ".join(dict.fromkeys(remark for _, _, remark in MEASURED[name]))
    measured = [with_scores(prior, folds, score(folds), remarks) for folds in cohorts]
    if not prior.is_general:
        return measured[0]
    accuracy = {
        f"Dice, {organ}": one.card.accuracy["Dice after refinement"]
        for (_, organ, _), one in zip(MEASURED[name], measured, strict=True)
    }
    validation = f"From simulated clicks, on subjects that it has not seen. {remarks}"
    return replace(prior, card=replace(prior.card, validation=validation, accuracy=accuracy))
