"""Names and sentences that several sections show."""

from collections.abc import Iterable

from slicer.i18n import tr as _

from ShapePriorLib.prior import Prior
from ShapePriorScene.points import spoken


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(spoken, names))


def side_name(side: str) -> str:
    return _("Left") if side == "left" else _("Right")


def card_line(prior: Prior) -> str:
    """What a user should know before trusting a prior."""
    return _("{modality}, trained on {cases} cases. For research use only.").format(
        modality=spoken(prior.protocol.modality) or _("Modality not stated"), cases=prior.card.n_cases
    )


def card_details(prior: Prior) -> str:
    card, protocol = prior.card, prior.protocol
    lines = [
        _("{cases} cases of {subjects} subjects, {images} with images.").format(
            cases=card.n_cases, subjects=card.n_subjects, images=card.n_images
        ),
        "; ".join(f"{measure}: {value:.3g}" for measure, value in card.accuracy.items()),
        card.validation,
        protocol.credit,
        protocol.licence and _("Licence: {licence}").format(licence=protocol.licence),
    ]
    return "\n".join(filter(None, lines))
