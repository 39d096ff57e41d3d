"""A picture of fitted outlines on their scan, to judge them at a glance."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import map_coordinates

from ..errors import ShapePriorError
from ..fitting.fit import Fit
from ..fitting.saving import name_of
from ..geometry.arrays import Array, apply_affine
from ..geometry.volume import Volume
from ..io.atomic import atomic_path
from ..io.paths import PathLike, require_suffix
from .panels import Panel, letter_of, panels_for, section

_LINE_PIXELS = 26
_SUPERSAMPLING = 2
_SECOND_COLOURS = ((80, 200, 255), (130, 230, 130), (240, 130, 240))
_WARNING_COLOUR = (255, 90, 80)


def save_overlay(fits: Sequence[Fit], path: PathLike) -> None:
    """Write a PNG of one or more fits to the same scan."""
    require_suffix(path, (".png",), "save an overlay as")
    picture = draw_overlay(fits)
    with atomic_path(path) as temporary:
        picture.save(temporary, compress_level=3)


def draw_overlay(fits: Sequence[Fit]) -> Image.Image:
    """Slices along the patient's axes, whatever the scan's own, or a radiograph; below them, a line for each fit."""
    volume = fits[0].volume
    if volume is None:
        raise ShapePriorError("An overlay needs a scan, and this fit has none. Pass a volume when fitting.")
    points = np.vstack([fit.mesh.points for fit in fits])
    rows = panels_for(volume, points)
    slices = [[_sample(volume, panel.pixel_centres()) for panel in row] for row in rows]
    low, high = _window(volume, fits, np.array(slices))
    colours = [fits[0].prior.protocol.colour, *_SECOND_COLOURS * len(fits)][: len(fits)]

    size = rows[0][0].n_pixels
    sheet = Image.new("RGB", (size * len(rows[0]), size * len(rows) + _LINE_PIXELS * len(fits) + 8))
    for row, column in np.ndindex(len(rows), len(rows[0])):
        greys = np.nan_to_num(np.clip((slices[row][column] - low) / (high - low), 0, 1)) * 255
        picture = Image.fromarray(greys.astype(np.uint8)).convert("RGB")
        outlines = _outlines(rows[row][column], fits, colours)
        picture.paste(outlines, mask=outlines)
        _label(picture, rows[row][column])
        sheet.paste(picture, (column * size, row * size))
    for number, (fit, colour) in enumerate(zip(fits, colours, strict=True)):
        place = (10, size * len(rows) + _LINE_PIXELS * number + 6)
        ImageDraw.Draw(sheet).text(place, _caption(fit), colour, ImageFont.load_default(16))
    return sheet


def _sample(volume: Volume, points: Array) -> Array:
    """The scan's values at `(..., 3)` RAS points, and NaN outside it."""
    flat = points.reshape(-1, 3)
    ijk = apply_affine(volume.ras_to_ijk, flat)
    values = map_coordinates(volume.array, ijk.T, np.float32, order=1, mode="nearest")
    return np.where(volume.contains(flat) & np.isfinite(values), values, np.nan).reshape(points.shape[:-1])


def _window(volume: Volume, fits: Sequence[Fit], shown: Array) -> tuple[float, float]:
    """The values around the boundary set the contrast, so that air and bone do not wash soft tissue out."""
    if np.isnan(shown).all():
        return 0.0, 1.0
    low, high = np.nanpercentile(shown, [0.5, 99.8])
    shells = [
        fit.mesh.points * scale + fit.mesh.points.mean(axis=0) * (1 - scale)
        for fit in fits
        for scale in (0.7, 1.1, 1.3)
    ]
    near = _sample(volume, np.vstack(shells))
    if volume.dimension == 3 and not np.isnan(near).all():
        lower, upper = np.nanpercentile(near, [25, 75])
        narrow = max(low, lower - 2 * (upper - lower)), min(high, upper + 2 * (upper - lower))
        low, high = narrow if narrow[1] > narrow[0] else (low, high)
    return float(low), float(high if high > low else low + 1)


def _outlines(panel: Panel, fits: Sequence[Fit], colours: Sequence[tuple[int, int, int]]) -> Image.Image:
    """A transparent layer with each fit's section, and a ring for each landmark near the plane."""
    layer = Image.new("RGBA", (panel.n_pixels * _SUPERSAMPLING,) * 2)
    draw = ImageDraw.Draw(layer)
    for fit, colour in zip(fits, colours, strict=True):
        for segment in (panel.to_pixels(section(fit.mesh, panel.height(fit.mesh.points))) + 0.5) * _SUPERSAMPLING:
            draw.line(segment.ravel().tolist(), colour, 3)
        for name, point in fit.landmarks.items():
            if fit.mesh.dimension == 2 or abs(panel.height(point)) < 0.02 * panel.field_mm:
                x, y = (panel.to_pixels(point) + 0.5) * _SUPERSAMPLING
                ring = _WARNING_COLOUR if name in fit.outliers else "white"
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


def _caption(fit: Fit) -> str:
    # Pillow's own font has no superscripts.
    size = str(fit.size()).replace("cm²", "sq cm").replace("mm²", "sq mm").replace("mm³", "cubic mm")
    return f"{name_of(fit)}: {size}" + ("" if fit.verdict.supported else f", {fit.verdict.state.upper()}")
