"""Times the panel in desktop Slicer, from a mouse event or a press of a button until the scene holds the result.

Slicer --additional-module-paths ShapePrior --python-script Testing/benchmarks/in_slicer.py OUT.json DATA [PRIOR]

The scans are the demo brain and a liver CT from the cohorts in DATA, enlarged to 512 × 512 × 600. PRIOR is a
hippocampus prior of many shapes. For each organ and action OUT.json gets the time `s`, and `pause_s`, the longest gap
between turns of the event loop. The window is not drawn, as that depends on the graphics card, unless the action's name
says so.
"""

import json
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import qt
import slicer
from scipy.spatial import KDTree

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE), str(HERE.parent / "desktop")]

from busy import slowdown  # noqa: E402
from launch import run_and_exit  # noqa: E402
from scans import deepest_point, edge_points, scan_for  # noqa: E402

from ShapePriorPanel.recent import SETTING  # noqa: E402
from ShapePriorPanel.views import zoom_to  # noqa: E402
from ShapePriorScene import actions  # noqa: E402
from ShapePriorScene.nodes import LANDMARKS  # noqa: E402
from ShapePriorScene.strokes import EDGE, Stroke  # noqa: E402
from ShapePriorSelfTest.user import User, answering, pause, pixel_of, press, wait_until  # noqa: E402

CLOCK = time.perf_counter


class Stopwatch(User):
    def wait(self, action):
        """The time until no work is left, and the longest pause in it."""
        wait_until(lambda: self.session.job is None)
        pause(0.3)
        beats, loop, timer = [], qt.QEventLoop(), qt.QTimer()

        def beat():
            beats.append(CLOCK())
            if len(beats) == 1:
                action()
            elif not self.panel.is_working:
                loop.quit()

        timer.connect("timeout()", beat)
        timer.start(0)
        loop.exec_()
        timer.stop()
        assert not self.panel.accepting.error.label.text, self.panel.accepting.error.label.text
        return {"s": beats[-1] - beats[0], "pause_s": np.diff(beats).max()}

    def mouse(self, event, point):
        widget = slicer.app.layoutManager().sliceWidget("Red")
        interactor = widget.interactorStyle().GetInteractor()
        interactor.SetEventPosition(*pixel_of(widget, point))
        getattr(interactor, f"{event}Event")()

    def hold(self, point):
        slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode().JumpSliceByCentering(*point)
        slicer.util.forceRenderAllViews()
        self.mouse("MouseMove", point)
        self.mouse("LeftButtonPress", point)

    def let_go(self, point):
        return self.wait(partial(self.mouse, "LeftButtonRelease", point))

    def moves(self, start, count=40):
        """The 95th percentile of a move in a drag, and the drag's end."""
        turns = np.linspace(0, 1.5 * np.pi, count)[:, None]
        path = start + 0.08 * self.session.step.prior.atlas.size_mm * np.sin(turns * [1, 2, 0])
        times = []
        self.hold(start)
        for point in path[1:]:
            began = CLOCK()
            self.mouse("MouseMove", point)
            slicer.app.processEvents()
            times.append(CLOCK() - began)
        return {"s": np.quantile(times, 0.95)}, path[-1]

    def set_landmarks(self, landmarks):
        node = self.session.nodes.point_list(LANDMARKS, self.session.step)
        for index, name in enumerate(self.session.step.names):
            node.SetNthControlPointPosition(index, *landmarks[name])
        self.wait(self.panel.update)

    def undo(self):
        self.wait(self.panel.accepting.undo.click)


@contextmanager
def undrawn():
    window = slicer.util.mainWindow()
    with slicer.util.RenderBlocker():
        window.setUpdatesEnabled(False)
        yield
        window.setUpdatesEnabled(True)


def summary(results):
    return {"s": np.median([one["s"] for one in results]), "pause_s": max(one["pause_s"] for one in results)}


def landmark_drags(user, names, n_moves=40):
    moves, drops = [], []
    for name in names:
        start = user.session.step.points.landmarks[name]
        move, end = user.moves(start, n_moves)
        assert user.session.dragging
        moves.append(move)
        drops.append(user.let_go(end))
        assert user.session.step.is_refined and (user.session.step.points.landmarks[name] != start).any()
        user.undo()
    return max(moves, key=lambda one: one["s"]), summary(drops)


def clicks(user, points):
    results = []
    for point in points:
        before = user.session.step.fit
        user.hold(point)
        results.append(user.let_go(point))
        assert user.session.step.fit is not before
        user.undo()
    return summary(results)


def corrections(user):
    session, tools, fit = user.session, user.panel.correcting.tools, user.session.step.fit
    press(tools["drag"])
    move, end = user.moves(fit.mesh.points[fit.mesh.points[:, 0].argmin()])
    user.let_go(end)
    assert session.step.points.strokes
    user.undo()
    press(tools[EDGE])
    placed, points = np.split(edge_points(fit, 400), [299])
    # A click on an earlier point would take hold of that.
    points = points[np.argsort(KDTree(placed).query(points)[0])[-5:]]
    results = {"Outline dragged": move, "First correction": clicks(user, points)}
    earlier = replace(session.step.points, strokes=tuple(Stroke(EDGE, point[None]) for point in placed))
    user.wait(partial(user.panel.correcting.attempt, lambda _: session.apply(lambda step: step.with_points(earlier))))
    results["300th correction"] = clicks(user, points)
    user.undo()
    press(tools[EDGE])
    return results


def measure(name, data, many=None):
    user, (volume, landmarks) = Stopwatch(), scan_for(name, data)
    panel, quick = user.panel, user.panel.landmarks.quick
    slicer.util.setSliceViewerLayers(slicer.util.addVolumeFromArray(volume.array.T, volume.ijk_to_ras), fit=True)
    panel.inputs.open_prior(name)
    pause()
    user.set_landmarks(landmarks)
    zoom_to(user.session.step.fit.mesh.points.mean(axis=0), 4 * user.session.step.prior.atlas.size_mm)
    names, results = user.session.step.names, {}
    drawn = landmark_drags(user, names[:3], 2)[1]
    with undrawn():
        results["Landmark dragged"], results["Landmark let go"] = landmark_drags(user, names[:3])
        results["The same, with drawing"] = drawn
        results |= corrections(user)
        inside = deepest_point(user.session.step.fit)
        results["Accept"] = user.wait(panel.accepting.accept.click)
        results["Open"] = user.wait(panel.accepted.open.click)
        press(panel.correcting.tools[EDGE])
        user.hold(point := edge_points(user.session.step.fit, 1)[0])
        user.let_go(point)
        press(panel.correcting.tools[EDGE])
        results["Accept again, corrected"] = user.wait(panel.accepting.accept.click)
        user.wait(panel.accepted.open.click)
        press(panel.accepting.restart)
        results["Repair"] = user.wait(quick.repair.click)
        press(panel.accepting.restart)
        slicer.mrmlScene.RemoveNode(panel.accepted.selected.node)
        results["Find"] = user.wait(quick.find.click)
        press(panel.accepting.restart)
        press(quick.click)
        user.hold(inside)
        with answering("Left"):
            results["Click inside"] = user.let_go(inside)
        assert user.session.step.is_refined
        if many:
            panel.inputs.open_prior(many)
            user.set_landmarks(landmarks)
            results["Landmark dragged, 2,000 shapes"] = max(
                (drag_with(user, method) for method in ("shapeforest", "ssc")), key=lambda one: one["s"]
            )
    results["Slowdown beside busy processes"] = {"ratio": slowdown("PythonSlicer", name, data)}
    return results


def drag_with(user, method):
    user.wait(partial(user.panel.more.attempt, actions.choose_method, method))
    return landmark_drags(user, user.session.step.names[:1])[0]


def main(output, data, many=None):
    settings = slicer.app.userSettings()
    opened = settings.value(SETTING, "[]")
    try:
        results = {"hippocampus": measure("hippocampus", Path(data), many), "liver": measure("liver", Path(data))}
    finally:
        settings.setValue(SETTING, opened)
    Path(output).write_text(json.dumps(results, indent=1) + "\n")


run_and_exit(lambda: main(*sys.argv[1:]))
