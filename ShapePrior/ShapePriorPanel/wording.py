"""Names and sentences that several sections show."""

from collections.abc import Iterable

from slicer.i18n import tr as _

from ShapePriorLib.parts.prior import GroupPrior
from ShapePriorLib.prior import Prior
from ShapePriorScene.points import spoken


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(spoken, names))


def side_name(side: str) -> str:
    return _("Left") if side == "left" else _("Right")


def card_line(prior: Prior | GroupPrior) -> str:
    """What a user should know before trusting a prior."""
    if isinstance(prior, Prior) and prior.is_general:
        return _("Knows no anatomy, and takes any kind of scan. For research use only.")
    return _("{modality}. {training} For research use only.").format(
        modality=spoken(prior.protocol.modality) or _("Modality not stated"), training=_training(prior)
    )


def _training(prior: Prior | GroupPrior) -> str:
    """It is the cases with a scan that teach where the edge lies, and they may be few."""
    if isinstance(prior, GroupPrior):
        return _("{parts} parts, placed together from {cases} cases.").format(
            parts=len(prior.parts), cases=prior.card.n_cases
        )
    if prior.boundary is None:
        return _("Shape from {cases} cases, no scans.").format(cases=prior.card.n_cases)
    return _("Shape from {cases} cases, edges from {scans} scans.").format(
        cases=prior.card.n_cases, scans=prior.card.n_images
    )


def card_details(prior: Prior | GroupPrior) -> str:
    card, protocol = prior.card, prior.protocol
    lines = [
        _("{training} The cases are of {subjects} subjects.").format(
            training=_training(prior), subjects=card.n_subjects
        ),
        "; ".join(f"{measure}: {value:.3g}" for measure, value in card.accuracy.items()),
        card.validation,
        protocol.credit,
        protocol.licence and _("Licence: {licence}").format(licence=protocol.licence),
    ]
    return "\n".join(filter(None, lines))
