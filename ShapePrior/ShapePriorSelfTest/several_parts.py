"""A prior of several parts, from Find to Accept."""

import unittest

import numpy as np
import qt

from ShapePriorLib.geometry.nearest import signed_distances
from ShapePriorScene.correcting import section_of

from .user import User, answering, click, click_row, overlapping_controls, pause, pick, press


class SeveralParts(unittest.TestCase):
    def test_the_deep_brain_from_one_press(self) -> None:
        user = User()
        panel, session, parts = user.panel, user.session, user.panel.correcting.parts.list
        press(panel.inputs.demo)
        pick(panel.inputs.anatomy, "Subcortical: all deep structures")
        user.run(panel.landmarks.quick.find)
        names = [parts.topLevelItem(row).text(0) for row in range(parts.topLevelItemCount)]
        putamen = parts.topLevelItem(names.index("Left putamen"))
        assert len(names) == 14 and putamen.text(1).endswith("mL") and putamen.text(2) == "supported"
        assert overlapping_controls(panel.widget) == []

        click_row(parts, names.index("Left putamen"))
        mesh, size = session.step.in_hand.mesh, putamen.text(1)
        section = section_of(mesh, mesh.points.mean(axis=0).round(), np.array([0.0, 0, 1]))
        point = section[section[:, 0].argmin()] - [3, 0, 0]
        press(panel.correcting.tools["surface"])
        user.click_at(point)
        assert abs(signed_distances(session.step.group.parts["left putamen"].mesh, point[None])[0][0]) < 0.7
        assert putamen.text(1) != size

        box = parts.visualItemRect(absent := parts.topLevelItem(names.index("Right accumbens")))
        click(parts.viewport(), qt.QPoint(box.left() + 10, box.center().y()))
        pause()
        assert absent.text(2) == "absent"
        with answering("Accept anyway"):
            user.press_accept()
        accepted = [one.segment.GetName().removesuffix(" (not supported)") for one in panel.accepted.segments]
        assert accepted == [name for name in names if name != "Right accumbens"]
        assert not parts.visible

        press(panel.accepted.open)
        assert parts.visible and absent.text(2) == "absent" and len(session.step.points.corrections) == 1
