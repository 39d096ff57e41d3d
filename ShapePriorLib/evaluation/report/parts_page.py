"""The report on a prior of several parts."""

import numpy as np

from ...parts.prior import GroupPrior
from . import sections
from .document import document
from .drawing import cameras_for, draw_mesh
from .markup import Markup, figure, grid, table, tag

_PIXELS = 340


def parts_html(prior: GroupPrior) -> str:
    """The card, the parts, and the joint model. Each part's own prior has a line."""
    protocol, card, atlas = prior.protocol, prior.card, prior.joint.atlas
    facts = {
        "Modality": protocol.modality,
        "Learned from": f"{card.n_cases:,} cases of {card.n_subjects:,} subjects, {card.n_images:,} with images",
        "Finds the parts": "Yes" if prior.joint.detector else "No",
        "Holds": "The training shapes, remeshed and aligned; no case names, paths or scans",
        "Credit": protocol.credit,
        "Licence": protocol.licence,
    }
    body = [tag("h1", title := f"Shape prior: {protocol.name}"), tag("h2", "Model card"), table(facts.items())]
    body += [tag("h2", "Accuracy"), tag("p", card.validation or "This prior has not been cross-validated.")]
    body += [table((label, f"{value:.3f}") for label, value in card.accuracy.items()), *_parts(prior)]
    if len(atlas.model.modes):
        body += [*sections.variability(atlas), *sections.modes(atlas)]
    return document(title, body)


def _parts(prior: GroupPrior) -> list[Markup]:
    atlas, parts, rows = prior.joint.atlas, {part.name: part for part in prior.parts}, []
    colours = np.zeros((atlas.n_vertices, 3))
    for piece in prior.pieces:
        part, own = parts[piece.part], piece.prior
        colours[piece.rows] = part.colour
        network = "its own network" if own.boundary else "the general network"
        source = f"the shipped prior '{piece.source}'" if piece.source else f"{own.card.n_cases:,} cases"
        landmarks = ", ".join(own.protocol.landmark_names)
        rows.append((piece.name, f"Value {part.value}. From {source}, refined by {network}. Landmarks: {landmarks}."))
    figures = [
        figure(draw_mesh(atlas.mean_mesh, colours, camera, _PIXELS), camera.title, "The mean shape")
        for camera in cameras_for(atlas.mean, 1.2)[:3]
    ]
    return [tag("h2", "Parts"), tag("p", "The joint model's coarse mean shape."), grid(figures, "large"), table(rows)]
