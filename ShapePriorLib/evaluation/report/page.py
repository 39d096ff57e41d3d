"""The page around the report's sections, and its model card."""

from ... import __version__
from ...io.atomic import write_text
from ...io.paths import PathLike, require_suffix
from ...prior import Prior
from . import sections
from .markup import Markup, table, tag

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #192332; background: white; overflow-wrap: anywhere;
       max-width: 1080px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.8em; border-bottom: 1px solid #d5d9e0 }
h3 { margin-bottom: 0; font-size: 1em }
table { border-collapse: collapse }
th, td { padding: .2em 1.5em .2em 0; text-align: left; vertical-align: top }
th { min-width: 9em; font-weight: 600 }
figure { margin: 0; text-align: center; break-inside: avoid }
figcaption, footer, .legend { color: #556070; font-size: .85em }
footer { margin-top: 3em }
img, svg { max-width: 100%; height: auto }
.grid { display: grid; gap: .6em; margin: .6em 0 }
.large { grid-template-columns: repeat(auto-fill, minmax(280px, 1fr)) }
.small { grid-template-columns: repeat(6, 1fr) }
@media (max-width: 700px) { .small { grid-template-columns: repeat(3, 1fr) } }
.legend { margin: .3em 0 }
.legend span { display: inline-block; width: 9em; height: .8em; margin: 0 .6em; print-color-adjust: exact }
svg text { font-size: 12px; fill: #556070 }
svg line { stroke: #e1e4ea }
svg polyline { fill: none; stroke: #2364c8; stroke-width: 1.5 }
svg circle { fill: #2364c8 }
"""


def save_report(prior: Prior, path: PathLike) -> None:
    require_suffix(path, (".html", ".htm"), "write a report to")
    write_text(report_html(prior), path)


def report_html(prior: Prior) -> str:
    """One page that needs no other file, no network and no script."""
    atlas, title = prior.atlas, f"Shape prior: {prior.protocol.name}"
    body = [tag("h1", title), *_card(prior), *sections.mean_shape(prior)]
    if len(atlas.model.modes):
        body += [*sections.variability(atlas), *sections.modes(atlas), *sections.samples(prior)]
        body += sections.curves(atlas)
    else:
        body.append(tag("p", "The training shapes are all alike, so there is no variation to show."))
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Markup(_STYLE)),
    ]
    footer = tag("footer", f"Made by ShapePrior {__version__}, which is research software and not a medical device.")
    return f"<!DOCTYPE html>\n{tag('html', tag('head', *head), tag('body', *body, footer), lang='en')}\n"


def _card(prior: Prior) -> list[Markup]:
    protocol, card, atlas, code = prior.protocol, prior.card, prior.atlas, prior.protocol.terminology
    kind = "an outline" if atlas.dimension == 2 else f"{'an open' if len(atlas.topology.rim) else 'a closed'} surface"
    boundary = f"A learned model, on {prior.boundary.intensities} intensities" if prior.boundary else "Image edges"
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
