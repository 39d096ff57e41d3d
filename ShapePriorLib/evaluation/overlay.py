"""A picture of fitted outlines on their scan, to judge them at a glance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import map_coordinates

from ..errors import ShapePriorError, require
from ..fitting.fit import Fit
from ..fitting.saving import name_of
from ..fitting.size import Size
from ..fitting.verdict import Verdict
from ..geometry.arrays import Array, apply_affine
from ..geometry.mesh import Mesh
from ..geometry.volume import Volume
from ..io.atomic import atomic_path
from ..io.paths import PathLike, require_suffix
from ..parts.fit import GroupFit
from .panels import Panel, letter_of, panels_for, section

_LINE_PIXELS, _MOST_LINES = 26, 4
_SUPERSAMPLING = 2
_SECOND_COLOURS = ((80, 200, 255), (130, 230, 130), (240, 130, 240))
_WARNING_COLOUR = (255, 90, 80)


@dataclass(frozen=True, eq=False)
class _Outline:
    """One structure as it is shown. Each landmark says whether it is misplaced."""

    mesh: Mesh
    colour: tuple[int, int, int]
    caption: str
    landmarks: list[tuple[Array, bool]]


def save_overlay(fits: Sequence[Fit | GroupFit], path: PathLike) -> None:
    """Write a PNG of one or more fits to the same scan."""
    require_suffix(path, (".png",), "save an overlay as")
    picture = draw_overlay(fits)
    with atomic_path(path) as temporary:
        picture.save(temporary, compress_level=3)


def draw_overlay(fits: Sequence[Fit | GroupFit]) -> Image.Image:
    """Slices along the patient's axes, whatever the scan's own, or a radiograph; below them, a line for each fit."""
    volume = fits[0].volume
    if volume is None:
        raise ShapePriorError("An overlay needs a scan, and this fit has none. Pass a volume when fitting.")
    shown = [outline for number, fit in enumerate(fits) for outline in _outlines_of(fit, number)]
    require(shown, "None of the parts was found, so there is nothing to draw. Check the scan and the prior.")
    points = np.vstack([outline.mesh.points for outline in shown])
    rows = panels_for(volume, points)
    slices = [[_sample(volume, panel.pixel_centres()) for panel in row] for row in rows]
    low, high = _window(volume, shown, np.array(slices))

    size = rows[0][0].n_pixels
    n_columns = 2 if len(shown) > _MOST_LINES else 1
    height = size * len(rows) + _LINE_PIXELS * -(-len(shown) // n_columns) + 8
    sheet = Image.new("RGB", (size * len(rows[0]), height))
    for row, column in np.ndindex(len(rows), len(rows[0])):
        greys = np.nan_to_num(np.clip((slices[row][column] - low) / (high - low), 0, 1)) * 255
        picture = Image.fromarray(greys.astype(np.uint8)).convert("RGB")
        outlines = _layer(rows[row][column], shown)
        picture.paste(outlines, mask=outlines)
        _label(picture, rows[row][column])
        sheet.paste(picture, (column * size, row * size))
    for number, outline in enumerate(shown):
        line, column = divmod(number, n_columns)
        place = (10 + column * sheet.width // 2, size * len(rows) + _LINE_PIXELS * line + 6)
        ImageDraw.Draw(sheet).text(place, outline.caption, outline.colour, ImageFont.load_default(16))
    return sheet


def _outlines_of(fit: Fit | GroupFit, number: int) -> list[_Outline]:
    """The `number`th fit of a picture. Parts keep their own colours."""
    if isinstance(fit, GroupFit):
        return [
            _Outline(
                one.mesh,
                one.part.colour,
                _caption(one.part.segment_name, one.size(), one.verdict),
                [mark for piece in one.pieces if piece.start.is_placed_by_hand for mark in _marks(piece)],
            )
            for one in fit.parts.values()
        ]
    colour = _SECOND_COLOURS[(number - 1) % len(_SECOND_COLOURS)] if number else fit.prior.protocol.colour
    return [_Outline(fit.mesh, colour, _caption(name_of(fit), fit.size(), fit.verdict), _marks(fit))]


def _marks(fit: Fit) -> list[tuple[Array, bool]]:
    return [(point, name in fit.outliers) for name, point in fit.landmarks.items()]


def _sample(volume: Volume, points: Array) -> Array:
    """The scan's values at `(..., 3)` RAS points, and NaN outside it."""
    flat = points.reshape(-1, 3)
    ijk = apply_affine(volume.ras_to_ijk, flat)
    values = map_coordinates(volume.array, ijk.T, np.float32, order=1, mode="nearest")
    return np.where(volume.contains(flat) & np.isfinite(values), values, np.nan).reshape(points.shape[:-1])


def _window(volume: Volume, outlines: Sequence[_Outline], shown: Array) -> tuple[float, float]:
    """The values around the boundary set the contrast, so that air and bone do not wash soft tissue out."""
    if np.isnan(shown).all():
        return 0.0, 1.0
    low, high = np.nanpercentile(shown, [0.5, 99.8])
    shells = [
        one.mesh.points * scale + one.mesh.points.mean(axis=0) * (1 - scale)
        for one in outlines
        for scale in (0.7, 1.1, 1.3)
    ]
    near = _sample(volume, np.vstack(shells))
    if volume.dimension == 3 and not np.isnan(near).all():
        lower, upper = np.nanpercentile(near, [25, 75])
        narrow = max(low, lower - 2 * (upper - lower)), min(high, upper + 2 * (upper - lower))
        low, high = narrow if narrow[1] > narrow[0] else (low, high)
    return float(low), float(high if high > low else low + 1)


def _layer(panel: Panel, outlines: Sequence[_Outline]) -> Image.Image:
    """A transparent layer with each structure's section, and a ring for each landmark near the plane."""
    layer = Image.new("RGBA", (panel.n_pixels * _SUPERSAMPLING,) * 2)
    draw = ImageDraw.Draw(layer)
    for one in outlines:
        for segment in (panel.to_pixels(section(one.mesh, panel.height(one.mesh.points))) + 0.5) * _SUPERSAMPLING:
            draw.line(segment.ravel().tolist(), one.colour, 3)
        for point, is_misplaced in one.landmarks:
            if one.mesh.dimension == 2 or abs(panel.height(point)) < 0.02 * panel.field_mm:
                x, y = (panel.to_pixels(point) + 0.5) * _SUPERSAMPLING
                ring = _WARNING_COLOUR if is_misplaced else "white"
                draw.ellipse([x - 7, y - 7, x + 7, y + 7], outline=ring, width=3)
    return layer.reduce(_SUPERSAMPLING)


def _label(picture: Image.Image, panel: Panel) -> None:
    size, (right, down) = panel.n_pixels, panel.axes
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(13)
    draw.rectangle([0, 0, size - 1, size - 1], outline="black")
    texts = [((6, size - 12), panel.title, "lm")]
    if panel.has_letters:
        for x, y in ((-1, 0), (1, 0), (0, -1), (0, 1)):
            place = (size // 2 + x * (size // 2 - 12), size // 2 + y * (size // 2 - 12))
            texts.append((place, letter_of(x * right + y * down), "mm"))
    for place, text, anchor in texts:
        draw.text(place, text, "white", font, anchor, stroke_width=2, stroke_fill="black")


def _caption(name: str, size: Size, verdict: Verdict) -> str:
    # Pillow's own font has no superscripts.
    text = str(size).replace("cm²", "sq cm").replace("mm²", "sq mm").replace("mm³", "cubic mm")
    return f"{name}: {text}" + ("" if verdict.supported else f", {verdict.state.upper()}")
