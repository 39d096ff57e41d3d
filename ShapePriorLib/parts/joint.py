"""The joint shape model, conditioned on the pieces as they stand: where it expects each one.

The method fits the joint model to every piece at once. What it leaves unexplained on one piece is then handed on to
the others nearby, which lets neighbours move together in ways that no training case did.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from ..fitting.fit import Fit
from ..geometry.arrays import Array, radius
from ..geometry.frame import Frame
from .fit import GroupFit
from .prior import Piece

# Neighbouring anchors err together, so each is worth this share of an observation.
_ANCHOR_SHARE = 0.5
# An anchor of a piece that has not been fitted is this many of the group's radii from where the start put it.
_UNKNOWN = 0.6
# How far a piece's unexplained displacement reaches, in the group's radii, and the weight that holds it back.
_REACH, _INERTIA = 0.15, 1.5
# The error of an expected anchor, in the piece's radii.
_ANCHOR_ERROR = 0.12
# The share of its weight that a piece keeps if the image does not support it.
_DOUBTED = 0.05


@dataclass(frozen=True, eq=False)
class Expectation:
    """The joint model's `(N, d)` `anchors` in a `frame`, what is `unexplained` at each, and how well it is `known`."""

    frame: Frame
    anchors: Array
    unexplained: Array
    known: Array

    def shape_of(self, piece: Piece) -> Array:
        """The piece's expected `(n + m, d)` shape, in its own frame."""
        own, others = self.anchors[piece.rows], self.known.copy()
        others[piece.rows] = 0
        reach_mm = _REACH * radius(self.anchors)
        weights = others * np.exp(-0.5 * cdist(own, self.anchors, "sqeuclidean") / reach_mm**2)
        own = own + weights @ self.unexplained / (weights.sum(axis=1, keepdims=True) + _INERTIA)
        return shape_at(piece, own, self.frame)


def frame_of(piece: Piece, joint: Frame) -> Frame:
    return joint.mirrored() if piece.is_mirrored else joint


def shape_at(piece: Piece, anchors: Array, joint: Frame) -> Array:
    """The piece's own shape, in its own frame, through anchors in the joint frame."""
    return piece.shape_through(frame_of(piece, joint).to_model(joint.to_ras(anchors)), _ANCHOR_ERROR)


def expectation(group: GroupFit) -> Expectation:
    """Given every piece that has been refined, placed by hand or corrected."""
    atlas, frame = group.prior.joint.atlas, group.joint.frame
    anchors, known = group.shape[: atlas.n_vertices].copy(), np.zeros(atlas.n_vertices)
    scale, variances = radius(anchors) / atlas.size_mm, np.full(atlas.n_vertices, (_UNKNOWN * atlas.size_mm) ** 2)
    for number in group.present:
        piece, fit = group.prior.pieces[number], group.pieces[number]
        if fit.findings is not None or fit.start.is_placed_by_hand or fit.uncorrected is not None:
            errors_mm = fit.uncertainty_mm / 2 if fit.findings is None else fit.findings.errors_mm
            anchors[piece.rows] = frame.to_model(piece.places.of(fit.mesh.points))
            known[piece.rows] = _trust(fit)
            spread = (piece.places.of(errors_mm) / scale) ** 2 + atlas.residual_mm[piece.rows] ** 2
            variances[piece.rows] = spread / known[piece.rows]
    if not known.any():
        return Expectation(frame, anchors, np.zeros_like(anchors), known)
    fitted = group.joint.inference.regularise(anchors, _ANCHOR_SHARE / variances)[: atlas.n_vertices]
    return Expectation(frame, fitted, anchors - fitted, known)


def spare_support(fit: Fit) -> float:
    """In log odds, above the least that a supported fit has."""
    support = fit.findings.support if fit.findings else None
    return 0.0 if support is None else support - fit.calibration.limits.support


def _trust(fit: Fit) -> float:
    if fit.start.is_placed_by_hand or fit.uncorrected is not None:
        return 1.0
    return float(np.clip(np.exp(min(spare_support(fit) + 1, 0)), _DOUBTED, 1))
