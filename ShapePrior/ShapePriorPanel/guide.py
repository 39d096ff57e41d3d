"""The picture that shows where a landmark lies in the slices through it, on the mean shape."""

import io
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import qt
from PIL import Image, ImageDraw
from slicer.i18n import tr as _

from ShapePriorLib.geometry.arrays import Array, unit
from ShapePriorLib.geometry.mesh import Mesh
from ShapePriorLib.geometry.rasterise import fill
from ShapePriorLib.prior import Prior

_OVERSAMPLING = 3
_MARGIN = 13
# The slice at a tip holds next to nothing, so slices lie this share of the way towards the middle.
_INWARD = 0.06
_DIM = np.array([78, 78, 86])


@dataclass(frozen=True, eq=False)
class _View:
    """`axes` are the screen's right and up; `letters` name the patient's directions at its left and its top."""

    axes: Array
    letters: str


# As Slicer's axial, coronal and sagittal views show the patient, and as a radiograph is hung.
_VIEWS = {
    3: [
        _View(np.array([[-1.0, 0, 0], [0, 1, 0]]), "RA"),
        _View(np.array([[-1.0, 0, 0], [0, 0, 1]]), "RS"),
        _View(np.array([[0.0, -1, 0], [0, 0, 1]]), "AS"),
    ],
    2: [_View(np.array([[-1.0, 0], [0, 1]]), "RS")],
}


class Guide:
    def __init__(self, width: int, height: int) -> None:
        self.label = qt.QLabel()
        self.label.setFixedSize(width, height)
        self._size = width, height
        self._shown: tuple[Any, ...] = ()

    def show(self, prior: Prior | None, side: str | None, name: str | None) -> None:
        """Draw the mean shape of one side, or its slices through the named landmark."""
        if (prior, side, name) == self._shown:
            return
        self._shown = prior, side, name
        if prior is None:
            self.label.clear()
            return
        mirrored = prior.protocol.paired and side not in (None, prior.protocol.side)
        names = prior.protocol.landmark_names
        index = names.index(name) if name in names else None
        png, landmarks, corners = _render(prior, mirrored, index, *self._size)
        pixmap = qt.QPixmap()
        pixmap.loadFromData(qt.QByteArray(png))
        pixmap.setDevicePixelRatio(_OVERSAMPLING)
        painter = qt.QPainter(pixmap)
        painter.setRenderHint(qt.QPainter.Antialiasing)
        font = painter.font()
        font.setPixelSize(10)
        painter.setFont(font)
        painter.setPen(qt.QColor(190, 190, 190))
        for view, (left, right) in zip(_VIEWS[prior.dimension], corners, strict=True):
            painter.drawText(qt.QPointF(left + 2, self._size[1] / 2 + 4), view.letters[0])
            painter.drawText(qt.QPointF((left + right) / 2 - 3, 11), view.letters[1])
        painter.setPen(qt.QPen(qt.QColor(0, 0, 0), 1))
        painter.setBrush(qt.QBrush(qt.QColor(90, 217, 255)))
        if index is not None:
            for x, y in landmarks[:, index]:
                painter.drawEllipse(qt.QPointF(x, y), 3.5, 3.5)
        painter.end()
        ratio = self.label.devicePixelRatioF()
        pixmap = pixmap.scaledToWidth(round(self._size[0] * ratio), qt.Qt.SmoothTransformation)
        pixmap.setDevicePixelRatio(ratio)
        self.label.setPixmap(pixmap)
        self.label.toolTip = _(
            "The landmark in the axial, coronal and sagittal slice of the mean shape, whose whole is dim."
        )


@lru_cache(maxsize=16)
def _render(prior: Prior, mirrored: bool, cut_at: int | None, width: int, height: int) -> tuple[bytes, Array, Array]:
    """The shaded views side by side as a PNG, the landmarks' `(views, m, 2)` places, and each view's span in x."""
    views, mesh = _VIEWS[prior.dimension], prior.atlas.mean_mesh
    flip = np.array([-1.0 if mirrored else 1.0, 1, 1][: prior.dimension])
    shape = prior.atlas.mean * flip
    extents = np.array([np.ptp(shape @ view.axes.T, axis=0) for view in views])
    scale = min(
        (width - 2 * _MARGIN * len(views)) / extents[:, 0].sum(), (height - 1.6 * _MARGIN) / extents[:, 1].max()
    )
    shares = scale * extents[:, 0] + (width - scale * extents[:, 0].sum()) / len(views)
    spans = np.column_stack([np.cumsum(shares) - shares, np.cumsum(shares)])
    image = Image.new("RGB", (width * _OVERSAMPLING, height * _OVERSAMPLING), (24, 24, 28))
    draw, colour, landmarks = ImageDraw.Draw(image), np.array(prior.protocol.colour), []
    for view, span in zip(views, spans, strict=True):
        flat = shape @ view.axes.T
        flat = (flat - (flat.min(axis=0) + flat.max(axis=0)) / 2) * [scale, -scale] + [span.mean(), height / 2 + 4]
        landmarks.append(flat[len(mesh.points) :])
        cells = (flat[mesh.cells] * _OVERSAMPLING).reshape(len(mesh.cells), -1)
        if prior.dimension == 2:
            for line in cells.tolist():
                draw.line(line, tuple(colour.tolist()), 2 * _OVERSAMPLING)
            continue
        towards = np.cross(*view.axes)
        facing = np.abs(unit(mesh.normals[mesh.cells].sum(axis=1) * flip) @ towards)
        shades = ((colour if cut_at is None else _DIM) * (0.3 + 0.7 * facing[:, None])).astype(int)
        order = np.argsort(shape[mesh.cells].mean(axis=1) @ towards)
        for triangle, shade in zip(cells[order].tolist(), shades[order].tolist(), strict=True):
            draw.polygon(triangle, tuple(shade))
        if cut_at is not None:
            depth = shape @ towards
            level = (1 - _INWARD) * depth[len(mesh.points) + cut_at] + _INWARD * depth.mean()
            drawn = np.column_stack([flat * _OVERSAMPLING, depth - level])[: len(mesh.points)]
            image.paste(tuple(colour.tolist()), mask=_slice(mesh.moved_to(drawn), image.size))
        if span[0]:
            draw.line([span[0] * _OVERSAMPLING, 0, span[0] * _OVERSAMPLING, image.height], (80, 80, 86), _OVERSAMPLING)
    png = io.BytesIO()
    image.save(png, "PNG", compress_level=1)
    return png.getvalue(), np.array(landmarks), spans


def _slice(mesh: Mesh, size: tuple[int, int]) -> Image.Image:
    """The pixels that a mesh encloses at depth 0."""
    return Image.fromarray(np.ascontiguousarray(fill(mesh.capped(), (*size, 1))[..., 0].T))
