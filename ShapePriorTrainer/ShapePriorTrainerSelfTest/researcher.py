"""A stand-in for the person who trains a prior."""

from pathlib import Path
from typing import Any

import numpy as np
import qt
import slicer
from scipy.ndimage import gaussian_filter

from ShapePriorLib.geometry.arrays import Array
from ShapePriorLib.geometry.rasterise import rasterise
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.io.prior_file import load_prior
from ShapePriorLib.io.volumes import write_volume
from ShapePriorSelfTest.user import click, pause, press, wait_until
from ShapePriorTrainerScene.gallery import ORIGIN


def write_cases(folder: Path, count: int) -> None:
    """Masks of the shipped hippocampus prior's shapes in labels/, and made-up scans of them in images/."""
    atlas, rng = load_prior("hippocampus").atlas, np.random.default_rng(0)
    affine = np.diag([1.2, 1.2, 1.2, 1])
    affine[:3, 3] = -24, -33, -24
    for number, shape in enumerate(atlas.shapes[:count]):
        mask = rasterise(atlas.mesh_of(shape), Volume(np.zeros((40, 55, 40), np.uint8), affine))
        scan = gaussian_filter(100.0 * mask.array, 0.6) + rng.normal(100, 8, mask.array.shape)
        write_volume(mask, folder / "labels" / f"case{number}_seg.nrrd")
        write_volume(Volume(scan.astype(np.int16), affine), folder / "images" / f"case{number}.nrrd")


def type_into(line: Any, text: object) -> None:
    assert line.visible and line.enabled, "The field cannot be typed in."
    line.selectAll()
    for key, typed in (qt.Qt.Key_Delete, ""), (qt.Qt.Key_A, str(text)), (qt.Qt.Key_Return, ""):
        qt.QApplication.sendEvent(line, qt.QKeyEvent(qt.QEvent.KeyPress, key, qt.Qt.NoModifier, typed))
    pause()


def click_cell(table: Any, row: int, column: int) -> None:
    """Click near a cell's left edge, where its tick box is if it has one."""
    table.scrollToItem(table.item(row, column))
    box = table.visualItemRect(table.item(row, column))
    click(table.viewport(), qt.QPoint(box.left() + 10, box.center().y()))
    pause()


class Researcher:
    """Has the module in view, on its first tab."""

    def __init__(self) -> None:
        slicer.util.selectModule("ShapePriorTrainer")
        self.panel = slicer.util.getModuleWidget("ShapePriorTrainer").panel
        self.bench, self.stage = self.panel.bench, self.panel.stage
        self.panel.widget.currentIndex = 0
        pause()

    def choose(self, folder: Path, name: str) -> None:
        """Fill in the form for a folder that holds labels/ and images/, and is to hold the prior."""
        cases = self.panel.cases
        cases.box.collapsed = False
        pause()
        type_into(cases.segmentations.line, folder / "labels")
        type_into(cases.images.line, folder / "images")
        type_into(cases.name, name)
        type_into(cases.output.line, folder / f"{name}.shapeprior")

    def run(self, button: Any) -> None:
        press(button)
        wait_until(lambda: self.bench.run is None, 1800)
        assert not self.panel.running.error.label.text, self.panel.running.error.label.text

    def row_of(self, name: str) -> int:
        return [case.name for case in self.panel.quality.rows].index(name)

    def gallery_view(self) -> Any:
        return slicer.app.layoutManager().viewWidget(self.bench.gallery.view).threeDView()

    def click_mean(self, point: Array) -> None:
        """Click where a point of the mean shape is drawn."""
        view = self.gallery_view()
        view.forceRender()
        renderer = view.renderWindow().GetRenderers().GetFirstRenderer()
        renderer.SetWorldPoint(*(point + ORIGIN), 1)
        renderer.WorldToDisplay()
        place = tuple(round(value) for value in renderer.GetDisplayPoint()[:2])
        for button in "None", "Left":
            slicer.util.clickAndDrag(view, button=button, start=place, end=place, steps=1)
            pause(0.1)

    def facing_points(self, count: int) -> Array:
        """Vertices of the mean shape that face the camera and lie far apart."""
        mean, toward = self.bench.review.mean, np.cross(*self.bench.gallery.framing.axes)
        points = mean.points[mean.normals @ toward > 0.6]
        chosen = [points[points[:, 1].argmax()]]
        while len(chosen) < count:
            chosen.append(points[np.linalg.norm(points[:, None] - chosen, axis=2).min(axis=1).argmax()])
        return np.array(chosen)
