"""Training one prior of several parts through the panel."""

import tempfile
import unittest
from pathlib import Path

import numpy as np
import slicer

from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.io.volumes import write_volume
from ShapePriorSelfTest.user import overlapping_controls, pause, press, wait_until

from .researcher import Researcher, click_cell, type_into


def write_label_maps(folder: Path, count: int) -> None:
    """One slice each, with three ellipses of the values 1, 2 and 7."""
    rng, pixels = np.random.default_rng(0), np.moveaxis(np.indices((90, 70, 1))[:2], 0, -1)
    for number in range(count):
        labels = np.zeros(pixels.shape[:3], np.uint8)
        for value, centre, radii in (1, (28, 30), (18, 12)), (2, (66, 30), (9, 15)), (7, (45, 58), (10, 6)):
            offsets = (pixels - rng.normal(centre, 1)) / rng.normal(radii, 0.6)
            labels[(offsets**2).sum(axis=-1) < 1] = value
        write_volume(Volume(labels, np.diag([0.8, 0.8, 1, 1])), folder / f"case{number}.nrrd")


class SeveralParts(unittest.TestCase):
    def test_labels_are_listed_chosen_and_named(self) -> None:
        slicer.mrmlScene.Clear()
        folder = Path(self.enterContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        write_label_maps(folder / "labels", 7)
        user = Researcher()
        panel, table = user.panel, user.panel.labels.table
        panel.cases.box.collapsed = panel.labels.box.collapsed = False
        pause()
        for line in panel.cases.images.line, panel.cases.label:
            type_into(line, "")
        type_into(panel.cases.segmentations.line, folder / "labels")
        type_into(panel.cases.output.line, folder / "pair.shapeprior")
        wait_until(lambda: panel.labels.list.enabled)
        press(panel.labels.list)
        wait_until(lambda: panel.labels.background.run is None)
        assert [table.item(row, 0).text() for row in range(table.rowCount)] == ["1", "2", "7"]
        table.item(0, 2).setText("liver")
        table.item(1, 2).setText("my <b>spleen</b>")
        click_cell(table, 2, 0)
        assert overlapping_controls(panel.widget) == []

        user.run(panel.running.train)
        assert user.bench.prior.part_names == ("liver", "my <b>spleen</b>")
        assert panel.quality.surface.count == 2 and panel.quality.table.rowCount == 7
        assert not panel.running.inspect.visible
        press(panel.running.use)
        assert slicer.util.getModuleWidget("ShapePrior").panel.session.step.whole_prior.part_names[0] == "liver"
