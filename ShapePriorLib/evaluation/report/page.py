"""A prior's report, and its model card."""

from ...io.atomic import write_text
from ...io.paths import PathLike, require_suffix
from ...parts.prior import GroupPrior
from ...prior import Prior
from . import sections
from .document import document
from .markup import Markup, table, tag
from .parts_page import parts_html


def save_report(prior: Prior | GroupPrior, path: PathLike) -> None:
    require_suffix(path, (".html", ".htm"), "write a report to")
    write_text(parts_html(prior) if isinstance(prior, GroupPrior) else report_html(prior), path)


def report_html(prior: Prior) -> str:
    """One page that needs no other file, no network and no script."""
    atlas, title = prior.atlas, f"Shape prior: {prior.protocol.name}"
    body = [tag("h1", title), *_card(prior), *sections.mean_shape(prior)]
    if len(atlas.model.modes):
        body += [*sections.variability(atlas), *sections.modes(atlas), *sections.samples(prior)]
        body += sections.curves(atlas)
    else:
        body.append(tag("p", "The training shapes are all alike, so there is no variation to show."))
    return document(title, body)


def _card(prior: Prior) -> list[Markup]:
    protocol, card, atlas, code = prior.protocol, prior.card, prior.atlas, prior.protocol.terminology
    kind = "an outline" if atlas.dimension == 2 else f"{'an open' if len(atlas.topology.rim) else 'a closed'} surface"
    own = None if prior.is_general else prior.boundary
    boundary = f"A learned model, on {own.intensities} intensities" if own else "The general network"
    facts = {
        "Anatomy": code and f"{code.meaning} ({code.scheme} {code.value})",
        "Side": f"Both; the pictures show the {protocol.side}" if protocol.paired else (protocol.side or "").title(),
        "Modality": protocol.modality,
        "Learned from": f"{card.n_cases:,} cases of {card.n_subjects:,} subjects, {card.n_images:,} with images",
        "Shape": f"{atlas.n_vertices:,} vertices on {kind}, and {atlas.n_landmarks} landmarks",
        "Refines by": boundary,
        "Finds landmarks": "Yes" if prior.detector else "No",
        "Holds": "The training shapes, remeshed and aligned; no case names, paths or scans",
        "Credit": protocol.credit,
        "Licence": protocol.licence,
    }
    return [
        tag("h2", "Model card"),
        table(facts.items()),
        tag("h2", "Accuracy"),
        tag("p", card.validation or "This prior has not been cross-validated."),
        table((label, f"{value:.3f}") for label, value in card.accuracy.items()),
    ]
