"""Inspection through the panel."""

import unittest
from typing import Any

import numpy as np
import slicer

from ShapePriorLib.demo import demo_landmarks
from ShapePriorLib.geometry.arrays import Array
from ShapePriorScene.nodes import LANDMARKS
from ShapePriorSelfTest.user import User, pause, pick, press, wait_until
from ShapePriorTrainerScene.gallery import ORIGIN

from .researcher import Researcher


def charts_on_show() -> list[str]:
    manager = slicer.app.layoutManager()
    views = [manager.plotWidget(index) for index in range(manager.plotViewCount)]
    return sorted(view.mrmlPlotViewNode().GetPlotChartNode().GetTitle() for view in views if view.visible)


def vertices(model: Any) -> Array:
    return np.array(slicer.util.arrayFromModelPoints(model)) - ORIGIN


class Inspecting(unittest.TestCase):
    def open_tab(self) -> None:
        self.user = Researcher()
        self.panel, self.gallery = self.user.panel, self.user.bench.gallery
        self.panel.widget.currentIndex = 1
        pause()

    def test_the_shape_model(self) -> None:
        User()
        self.open_tab()
        model, gallery = self.panel.model, self.gallery
        pick(model.choice.box, "Hippocampus")
        atlas = model.prior.atlas
        assert not self.panel.fit.votes.enabled
        model.sliders[1].value = 20
        assert np.allclose(vertices(gallery.models[0]), atlas.model.shape([0, 2])[: atlas.n_vertices], atol=1e-2)
        press(model.players[0])
        wait_until(lambda: model.sliders[0].value > 10)
        wait_until(lambda: model.sliders[0].value < -10)
        model.browser.value = 5
        assert not model.players[0].checked
        assert np.allclose(vertices(gallery.models[0]), atlas.shapes[5, : atlas.n_vertices], atol=1e-2)
        press(model.samples)
        assert len(gallery.models) == 8
        press(model.variability)
        assert gallery.models[0].GetDisplayNode().GetScalarVisibility()
        press(model.curves)
        assert charts_on_show() == ["Compactness", "Generalisation", "Specificity"]

        slicer.mrmlScene.Clear()
        press(model.curves)
        assert len(charts_on_show()) == 3 and self.user.gallery_view().visible
        slicer.util.selectModule("ShapePrior")
        assert slicer.app.layoutManager().layout == slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView
        assert not slicer.util.getNodesByClass("vtkMRMLPlotChartNode")

    def test_the_outline_is_framed_after_a_visit_and_nothing_is_logged(self) -> None:
        log = slicer.app.errorLogModel()
        clinician, logged = User(), log.logEntryCount()
        self.open_tab()
        for button in self.panel.model.samples, self.panel.model.variability, self.panel.model.curves:
            press(button)
        slicer.util.selectModule("ShapePrior")
        press(clinician.panel.inputs.demo)
        clinician.place(demo_landmarks("left"))
        view = slicer.mrmlScene.GetSingletonNode("1", "vtkMRMLViewNode")
        camera = slicer.app.layoutManager().viewWidget(view).threeDView().cameraNode()
        centre = clinician.session.step.fit.mesh.points.mean(axis=0)
        assert np.linalg.norm(camera.GetFocalPoint() - centre) < 8
        entries = [log.logEntryDescription(row) for row in range(logged, log.logEntryCount())]
        assert not [entry for entry in entries if "No display node" in entry]

    def test_the_current_fit(self) -> None:
        clinician = User()
        press(clinician.panel.inputs.demo)
        clinician.place(demo_landmarks("right"))
        self.open_tab()
        section, gallery = self.panel.fit, self.gallery
        press(section.votes)
        assert charts_on_show() == ["ShapeForest's votes"] and "votes" in gallery.captions()[1]
        press(section.models)
        assert {"Constrained mean", "Global mean"} < set(gallery.captions())
        press(section.ssc)
        assert charts_on_show() == ["SSC's weights"] and "refined surface" in self.panel.caption.label.text
        landmarks = clinician.session.nodes.find(LANDMARKS)
        landmarks.SetNthControlPointPosition(0, *np.add(landmarks.GetNthControlPointPosition(0), 1))
        wait_until(lambda: "composes the landmarks" in self.panel.caption.label.text, 10)

        press(section.compare)
        wait_until(lambda: section.job is None)
        centre = clinician.session.step.fit.mesh.points.mean(axis=0)
        outlines = self.user.stage.inspector.outline_nodes
        assert len(outlines) == 3
        assert all(np.linalg.norm((vertices(node) + ORIGIN).mean(axis=0) - centre) < 2 for node in outlines)
