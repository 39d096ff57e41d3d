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
_DIM, _BACKGROUND = (78, 78, 86), (24, 24, 28)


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
        image, landmarks, corners = _render(prior, mirrored, index, *self._size)
        encoded, pixmap = io.BytesIO(), qt.QPixmap()
        image.save(encoded, "BMP")
        pixmap.loadFromData(qt.QByteArray(encoded.getvalue()))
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


def _render(
    prior: Prior, mirrored: bool, cut_at: int | None, width: int, height: int
) -> tuple[Image.Image, Array, Array]:
    """The shaded views side by side, the landmarks' `(views, m, 2)` places, and each view's span in x."""
    shade, drawn, spans = _shaded(prior, mirrored, width, height)
    mesh, colour = prior.atlas.mean_mesh, prior.protocol.colour
    count, is_cut = len(mesh.points), cut_at is not None and prior.dimension == 3
    palette = np.outer(np.arange(256) / 255, _DIM if is_cut else colour).astype(np.uint8)
    palette[0], shade = _BACKGROUND, shade.copy()
    shade.putpalette(palette.tobytes())
    image = shade.convert("RGB")
    for points, (left, _right) in zip(drawn, spans * _OVERSAMPLING, strict=True):
        if cut_at is not None and is_cut:
            level = (1 - _INWARD) * points[count + cut_at, 2] + _INWARD * points[:, 2].mean()
            image.paste(colour, mask=_slice(mesh.moved_to(points[:count] - [0, 0, level]), image.size))
        if left:
            ImageDraw.Draw(image).line([left, 0, left, image.height], (80, 80, 86), _OVERSAMPLING)
    return image, drawn[:, count:, :2] / _OVERSAMPLING, spans


@lru_cache(maxsize=4)
def _shaded(prior: Prior, mirrored: bool, width: int, height: int) -> tuple[Image.Image, Array, Array]:
    """The views' brightness, 0 where they are empty; each view's points in its pixels, with their depth; its span."""
    views, mesh = _VIEWS[prior.dimension], prior.atlas.mean_mesh
    flip = np.array([-1.0 if mirrored else 1.0, 1, 1][: prior.dimension])
    shape = prior.atlas.mean * flip
    extents = np.array([np.ptp(shape @ view.axes.T, axis=0) for view in views])
    scale = min(
        (width - 2 * _MARGIN * len(views)) / extents[:, 0].sum(), (height - 1.6 * _MARGIN) / extents[:, 1].max()
    )
    shares = scale * extents[:, 0] + (width - scale * extents[:, 0].sum()) / len(views)
    spans = np.column_stack([np.cumsum(shares) - shares, np.cumsum(shares)])
    image = Image.new("L", (width * _OVERSAMPLING, height * _OVERSAMPLING))
    draw, drawn = ImageDraw.Draw(image), []
    for view, span in zip(views, spans, strict=True):
        flat = shape @ view.axes.T
        flat = (flat - (flat.min(axis=0) + flat.max(axis=0)) / 2) * [scale, -scale] + [span.mean(), height / 2 + 4]
        cells = (flat[mesh.cells] * _OVERSAMPLING).reshape(len(mesh.cells), -1)
        if prior.dimension == 2:
            drawn.append(flat * _OVERSAMPLING)
            for line in cells.tolist():
                draw.line(line, 255, 2 * _OVERSAMPLING)
            continue
        towards = np.cross(*view.axes)
        drawn.append(np.column_stack([flat * _OVERSAMPLING, shape @ towards]))
        facing = np.abs(unit(mesh.normals[mesh.cells].sum(axis=1) * flip) @ towards)
        order = np.argsort(drawn[-1][mesh.cells, 2].mean(axis=1))
        if not len(mesh.topology.rim):
            order = order[(mesh.cell_vectors * flip @ towards > 0)[order]]
        shades = (255 * (0.3 + 0.7 * facing)).astype(int)
        for triangle, shade in zip(cells[order].tolist(), shades[order].tolist(), strict=True):
            draw.polygon(triangle, shade)
    return image, np.array(drawn), spans


def _slice(mesh: Mesh, size: tuple[int, int]) -> Image.Image:
    """The pixels that a mesh encloses at depth 0."""
    closed = mesh.capped()
    starts = closed.points[closed.cells]
    ends = np.roll(starts, -1, axis=1)
    # A triangle that is cut has one edge that rises through the slice and one that falls.
    cuts = []
    for low, high in (starts, ends), (ends, starts):
        crossing = (low[..., 2] < 0) & (high[..., 2] >= 0)
        low, high = low[crossing], high[crossing]
        cuts.append((low + low[:, 2:] / (low - high)[:, 2:] * (high - low))[:, :2])
    outline = Mesh.from_cells(np.vstack(cuts), np.arange(2 * len(cuts[0])).reshape(2, -1).T)
    return Image.fromarray(np.ascontiguousarray(fill(outline, size).T))
