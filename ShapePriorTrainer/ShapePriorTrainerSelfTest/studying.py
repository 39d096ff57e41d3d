"""A study through the panel: from a folder of scans, by way of the worklist, to the map of a group difference."""

import csv
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import qt
import slicer
from scipy.ndimage import gaussian_filter, map_coordinates

from ShapePriorLib.demo import demo_landmarks, demo_volume
from ShapePriorLib.geometry.arrays import Array, apply_affine, length
from ShapePriorLib.io.prior_file import load_prior
from ShapePriorLib.io.volumes import read_volume, write_volume
from ShapePriorSelfTest.user import User, answering, click, pause, pick, press, type_key, wait_until

from .researcher import Researcher, click_cell, type_into


def head_of(side: str) -> Array:
    return np.mean([point for name, point in demo_landmarks(side).items() if name.startswith("head")], axis=0)


def write_brains(folder: Path, count: int) -> None:
    """Warped copies of the demo brain's middle. In those of patients/, the head of each hippocampus has shrunk."""
    brain, rng = demo_volume(), np.random.default_rng(0)
    points = np.array([point for side in ("left", "right") for point in demo_landmarks(side).values()])
    part = brain.cropped(brain.box_around(points, 22))
    places = apply_affine(part.ijk_to_ras, np.moveaxis(np.indices(part.array.shape), 0, -1))
    for group in "controls", "patients":
        for number in range(count):
            field = gaussian_filter(rng.standard_normal(places.shape), (12, 12, 12, 0), mode="wrap")
            moved = places + 0.35 * field / field.std()
            for side in ("left", "right") * (group == "patients"):
                offsets = places - head_of(side)
                moved += 0.45 * offsets * np.exp(-((length(offsets) / 11) ** 2))[..., None]
            index = np.moveaxis(apply_affine(part.ras_to_ijk, moved), -1, 0)
            values = map_coordinates(part.array.astype(np.float32), index, order=1, mode="nearest")
            values += rng.normal(0, 0.01 * values.max(), values.shape).astype(np.float32)
            write_volume(replace(part, array=values), folder / group / f"{group[0]}{number}.nrrd")


class Studying(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(" é", ignore_cleanup_errors=True)))
        self.clinician = User()

    def seen(self, name: str) -> None:
        """Marks the moments at which the manual's pictures are taken."""

    def rows(self) -> dict[str, dict[str, str]]:
        with (self.folder / "brains results" / "results.csv").open(encoding="utf-8-sig", newline="") as file:
            return {row["case"]: row for row in csv.DictReader(file)}

    def decide(self, key: int) -> None:
        pause(0.7)
        type_key(key)

    def finish(self, section: Any) -> None:
        wait_until(lambda: section.background.run is None, 1800)
        assert not section.error.label.text, section.error.label.text

    def test_from_a_folder_through_a_corrected_case_to_the_group_map(self) -> None:
        write_brains(self.folder / "brains", 5)
        panel, session = Researcher().panel, self.clinician.session
        cohort, groups = panel.cohort, panel.groups
        self.addCleanup(cohort.close)
        panel.widget.setCurrentWidget(cohort.box.parent())
        type_into(cohort.cohort.line, self.folder / "brains")
        pick(cohort.prior.box, "Hippocampus")
        press(cohort.start)
        wait_until(lambda: cohort.background.run is None or "to review" in cohort.summary.text, 600)
        press(cohort.background.cancel)
        self.finish(cohort)
        assert len(self.rows()) == 20 and "not segmented yet" in cohort.summary.text
        press(cohort.start)
        self.finish(cohort)
        before, dock = self.rows(), cohort.dock
        assert [row["side"] for row in before.values()] == ["left", "right"] * 10

        press(cohort.review)
        worst, fit = dock.case.name, session.step.fit
        assert float(before[worst]["quality"]) == min(float(row["quality"]) for row in before.values())
        vertex = fit.mesh.points[:, 1].argmin()
        wanted = fit.mesh.points[vertex] + [0, -2, 0]
        type_key(qt.Qt.Key_C)
        self.clinician.click_at(wanted)
        assert len(session.step.fit.corrections) == 1
        with answering("Cancel") as questions:
            click_cell(dock.table, 3, 0)
        assert "not accepted" in questions[0] and dock.case.name == worst
        self.seen("study-worklist")
        mask = session.step.fit.mask().array
        press(dock.accept, wait=False)
        second = dock.case.name
        press(dock.accept, wait=False)
        assert dock.case.name == second != worst, "A double click decided on a case unseen."
        self.decide(qt.Qt.Key_G)
        third = dock.case.name
        self.decide(qt.Qt.Key_X)
        after = self.rows()
        decisions = [(after[name]["review"], after[name]["edited"]) for name in (worst, second, third)]
        assert decisions == [("accepted", "yes"), ("accepted", "no"), ("rejected", "no")]
        assert after[worst]["volume_mL"] != before[worst]["volume_mL"] and not after[third]["volume_mL"]
        assert np.array_equal(read_volume(self.folder / "brains results" / after[worst]["result"]).array, mask)

        slicer.util.selectModule("ShapePriorTrainer")
        press(cohort.analyse)
        pick(groups.by, "folder")
        press(groups.start)
        self.finish(groups)
        analysis, gallery = groups.analysis, panel.bench.gallery
        assert list(analysis.left_out) == [third] and analysis.significant.any()
        peak = np.abs(analysis.difference_mm).argmax()
        assert analysis.difference_mm[peak] < -1 and analysis.significant[peak]
        assert length(analysis.case_mesh(0).points[peak] - head_of(analysis.members[0].side)) < 15
        shown = slicer.util.arrayFromModelPointData(gallery.models[0], "Difference (mm)")
        assert np.allclose(shown, analysis.difference_mm, atol=1e-5)
        self.seen("study-map")
        groups.slider.value = 100
        middle, last = (slicer.util.arrayFromModelPoints(model) for model in gallery.models[1:])
        assert np.ptp(middle - last, axis=0).max() < 1e-2
        plot = groups.plot
        where = plot.view.mapFromScene(plot.points[-1].rect().center())
        qt.QCursor.setPos(plot.view.viewport().mapToGlobal(where))  # A graphics scene goes by the place on the screen.
        pause(0.2)
        click(plot.view.viewport(), where)
        pause()
        shown = slicer.app.layoutManager().sliceWidget("Red").sliceLogic().GetBackgroundLayer().GetVolumeNode()
        assert shown.GetName() == analysis.members[-1].name
        assert (self.folder / "brains results analysis" / "report.html").is_file()

    def test_an_accepted_segment_is_added_to_a_prior_and_taken_back(self) -> None:
        user, path = self.clinician, self.folder / "mine.shapeprior"
        section = user.panel.growing
        press(user.panel.inputs.demo)
        user.place(demo_landmarks("left"))
        user.accept()
        with patch.object(section, "ask_file", lambda name: str(path)):
            press(section.add_case)
        self.finish(section)
        wait_until(lambda: user.session.step.source == str(path), 10)
        (dice,), n_cases = user.session.step.prior.growth.predictions, load_prior("hippocampus").card.n_cases
        assert dice > 0.85 and f"{dice:.2f}" in section.history.text and load_prior(path).card.n_cases == n_cases + 1
        press(section.add_case)
        assert "already" in section.error.label.text
        press(section.take_back)
        self.finish(section)
        wait_until(lambda: user.session.step.prior.growth is None, 10)
        assert load_prior(path).card.n_cases == n_cases
