"""A shape analysis as one web page. Only the two pictures that can be turned need its script."""

from pathlib import PurePath

import numpy as np

from ...geometry.arrays import Array, dot
from ..analysis.question import SIGNIFICANCE
from ..analysis.result import Analysis
from .colours import DIVERGING, colours_of, legend
from .document import document
from .drawing import cameras_for, draw_mesh
from .markup import Markup, figure, grid, listing, table, tag
from .scatter import score_legend, score_plot
from .viewer import SCRIPT, viewer_data

_MOST_REGIONS, _MAP_PIXELS, _CANVAS_PIXELS = 9, 320, 800
_STYLE = """
.finding { font-size: 1.1em; font-weight: 600 }
.pair { grid-template-columns: repeat(auto-fit, minmax(300px, 1fr)); align-items: start }
.listing { overflow-x: auto; overflow-wrap: normal; font-size: .9em }
.listing th { min-width: 0; border-bottom: 1px solid #d5d9e0 }
.legend b { margin-right: 1.5em }
.legend i { font-style: normal }
canvas { display: block; width: 100%; max-width: 440px; margin: auto; cursor: grab; touch-action: none }
label { margin: 0 .6em; white-space: nowrap }
#share { width: 40%; margin: 0 .8em; vertical-align: middle }
svg { max-width: 460px }
svg polyline.subject { stroke: #aab1bd; stroke-width: 1 }
svg a { stroke: white; stroke-width: .7 }
svg a:hover, svg a.open { stroke: #192332; stroke-width: 2.5 }
tr:has(.open), tr:target { background: #eef2f8 }
"""


def analysis_html(analysis: Analysis) -> str:
    title, (low, high) = f"Shape analysis by {analysis.comparison.by}", analysis.span
    most_mm = max(float(np.abs(analysis.difference_mm).max()), 1e-12)
    deviations_mm = dot(analysis.aligned - analysis.mean.points, analysis.mean.normals)
    deviation_mm = max(float(np.quantile(np.abs(deviations_mm), 0.995)), 1e-3)
    body = [
        tag("h1", title),
        tag("p", analysis.summary(), class_="finding"),
        *_card(analysis),
        *_maps(analysis, most_mm),
        *_means(analysis, most_mm * (high - low)),
        *_scores(analysis, deviation_mm),
        *_cases(analysis),
        viewer_data(analysis, most_mm * (high - low), deviation_mm),
    ]
    return document(title, body, _STYLE, SCRIPT)


def _card(analysis: Analysis) -> list[Markup]:
    asked, members = analysis.comparison, analysis.members
    groups = [[member for member in members if member.value == index] for index in range(len(asked.groups))]
    counts = [
        f"{name}: {len(group)} cases of {len({member.subject for member in group})} subjects"
        for name, group in zip(asked.groups, groups, strict=True)
    ]
    shuffled = "sign flips of whole subjects" if asked.within else "permutations of whole subjects"
    tried = (
        f"All {asked.n_permutations:,}" if asked.is_exact else f"{asked.n_permutations:,} random (seed {asked.seed})"
    )
    facts = {
        "Difference": f"Along the outward normal, {analysis.contrast}",
        "Cases": "; ".join(counts) or f"{len(members)}, from {' to '.join(analysis.end_names)}",
        "Left out": analysis.left_out and tag("a", f"{len(analysis.left_out)}, listed below", href="#left-out"),
        "Compared": f"{'Within each of' if asked.within else 'Between'} {asked.n_subjects} subjects",
        "Allows for": ", ".join(asked.covariates) or "Nothing else",
        "Size": "Kept: the shapes are only moved and turned" if asked.keep_size else "Removed by scaling every shape",
        "Test": f"{tried} {shuffled}, two-sided, corrected over {len(analysis.t):,} vertices by the largest |t|",
        "Volume" if analysis.mean.dimension == 3 else "Area": (
            f"By the same test, {asked.size_difference:+.3g} {analysis.size_unit}, with p = {asked.size_p:.2g}"
        ),
    }
    return [table(facts.items()), tag("ul", *(tag("li", remark) for remark in analysis.remarks))]


def _maps(analysis: Analysis, most_mm: float) -> list[Markup]:
    mean, regions = analysis.mean, analysis.regions()
    cameras = cameras_for(mean.points, 1.2)
    unit = "mm" if analysis.comparison.groups else "mm per unit"

    def pictures(values: Array, description: str, marks: Array | None = None) -> Markup:
        colours = colours_of(values, -most_mm, most_mm, DIVERGING)
        drawn = [draw_mesh(mean, colours, camera, _MAP_PIXELS, marks) for camera in cameras]
        return grid((figure(p, one.title, description) for p, one in zip(drawn, cameras, strict=True)), "large")

    parts = [
        tag("h2", "Signed difference"),
        tag("p", f"On the mean shape, {analysis.contrast}. Each picture is {cameras[0].field_mm:.0f} mm wide."),
        _scale(most_mm, unit),
        pictures(analysis.difference_mm, "The signed difference"),
        tag("h2", f"Where corrected p < {SIGNIFICANCE}"),
    ]
    if not regions:
        return [*parts, tag("p", "Nowhere. The colours above may be chance; nor is this evidence of no difference.")]
    shown = regions[:_MOST_REGIONS]
    rows = [
        _row(number, f"{one.extent:.0f}", f"{analysis.difference_mm[one.peak]:+.3g}", *_figures(analysis, one.peak))
        for number, one in enumerate(shown, 1)
    ]
    extent = "Area (mm²)" if mean.dimension == 3 else "Length (mm)"
    numbered = f"In {len(regions)} regions. The strongest are numbered, and a pale number lies behind."
    # A number on the peak would hide a small region, so each stands off the surface.
    peaks = [one.peak for one in shown]
    marks = mean.points[peaks] + 0.06 * cameras[0].field_mm * mean.normals[peaks] if len(peaks) > 1 else None
    return [
        *parts,
        tag("p", "In one region." if marks is None else numbered),
        pictures(analysis.difference_mm * analysis.significant, "The significant difference", marks),
        listing(["Region", extent, f"At its peak ({unit})", "t", "Corrected p"], rows),
    ]


def _figures(analysis: Analysis, vertex: int) -> tuple[str, str]:
    return f"{analysis.t[vertex]:.2f}", f"{analysis.p_corrected[vertex]:.2g}"


def _means(analysis: Analysis, most_mm: float) -> list[Markup]:
    first, second = analysis.end_names
    slider = tag("input", type="range", id="share", min=0, max=1, step=0.01, value=1, aria_label=f"{first} to {second}")
    times = tag("select", *(tag("option", f"× {factor}", value=factor) for factor in (1, 2, 3, 5)), id="times")
    only = tag("label", tag("input", type="checkbox", id="only"), f" Colour only where p < {SIGNIFICANCE}")
    controls = [
        tag("p", first, slider, second),
        tag("p", *_menu(analysis, "means"), tag("label", "Exaggerate ", times), only),
    ]
    allowed = ", with the covariates held equal" if analysis.comparison.covariates else ""
    return [
        tag("h2", "Group means" if analysis.comparison.groups else "Mean shapes"),
        tag("p", f"Slide from the mean shape of {first} to that of {second}{allowed}. Colour is the move so far."),
        tag("figure", _canvas("means", "The mean shape at the slider's place"), *controls, _scale(most_mm, "mm")),
    ]


def _scores(analysis: Analysis, deviation_mm: float) -> list[Markup]:
    plots = [score_plot(analysis, first) for first in (0, 2) if first < analysis.scores.shape[1]]
    case = tag(
        "figure",
        tag("h3", id="case-name"),
        _canvas("case", "The open case, coloured by its distance from the mean"),
        *_menu(analysis, "case"),
        _scale(deviation_mm, "mm"),
        tag("figcaption", id="case-facts"),
        style="position: sticky; top: 0",
    )
    return [
        tag("h2", "Scores"),
        tag("p", "The principal components of the aligned shapes. Lines join the cases of one subject."),
        tag("p", "Click a point to open its case, coloured by its distance from the mean."),
        score_legend(analysis),
        grid([tag("div", *plots), case], "pair"),
    ]


def _cases(analysis: Analysis) -> list[Markup]:
    asked, members = analysis.comparison, analysis.members
    columns = {
        "Subject": [member.subject for member in members],
        "Side": [member.side or "" for member in members],
        f"{asked.by} ": [member.cells.get(asked.by, "") for member in members],
        f"Size ({analysis.size_unit})": [f"{member.size:.4g}" for member in members],
        **{f"Mode {n}": [f"{score:+.2f}" for score in mode] for n, mode in enumerate(analysis.scores.T[:2], 1)},
        "File": [PurePath(member.segmentation).name for member in members],
        "Notes": [member.notes for member in members],
    }
    columns = {heading: cells for heading, cells in columns.items() if any(cells)}
    rows = [
        _row(tag("a", member.name, href=f"#case-{index}", data_case=index), *cells, id=f"case-{index}")
        for index, (member, *cells) in enumerate(zip(members, *columns.values(), strict=True))
    ]
    parts = [tag("h2", "Cases"), listing(["Case", *map(str.strip, columns)], rows)]
    if analysis.left_out:
        reasons = [_row(name, why) for name, why in analysis.left_out.items()]
        parts += [tag("h2", "Left out", id="left-out"), listing(["Case", "Why"], reasons)]
    return parts


def _row(*cells: object, **attributes: object) -> Markup:
    return tag("tr", *(tag("td", cell) for cell in cells), **attributes)


def _scale(most_mm: float, unit: str) -> Markup:
    return legend(f"{most_mm:.2g} {unit} inward", f"{most_mm:.2g} {unit} outward", DIVERGING)


def _canvas(name: str, description: str) -> Markup:
    size = {"width": _CANVAS_PIXELS, "height": _CANVAS_PIXELS}
    return tag("canvas", "This picture needs JavaScript.", id=name, role="img", aria_label=description, **size)


def _menu(analysis: Analysis, name: str) -> list[Markup]:
    """An outline has only one view."""
    views = [tag("option", camera.title.lower()) for camera in cameras_for(analysis.mean.points, 1)]
    return [tag("label", "Drag to turn, or look ", tag("select", *views, id=f"{name}-view"))] * (len(views) > 1)
