"""Times the module in desktop Slicer against its budgets, and prints the result as one line of JSON.

Slicer --additional-module-paths ShapePrior --python-script Testing/benchmarks/in_slicer.py [OUT.json [DATA]]

The line starts with `{"slicer"`, among whatever else Slicer prints. Each result has a `name`, the elapsed `ms`, the
main thread's `cpu_ms`, which other programs disturb less, and a `budget_ms` or null.

The scans are the demo brain and a liver CT from the cohorts in DATA, enlarged to 512 × 512 × 600. Drawing is
excluded, as it depends on the graphics card, except where a name says otherwise.
"""

import importlib.util
import json
import sys
import time
from pathlib import Path

import numpy as np
import qt
import slicer

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE), str(HERE.parent / "desktop")]

from launch import run_and_exit  # noqa: E402

RESULTS = []


def now():
    return 1000 * np.array([time.perf_counter(), time.thread_time()])


def timed(action):
    start = now()
    action()
    return now() - start


def record(name, times, budget_ms=None):
    ms, cpu_ms = times.round(1).tolist()
    RESULTS.append({"name": name, "ms": ms, "cpu_ms": cpu_ms, "budget_ms": budget_ms})


def start_up():
    """What Slicer does for the module at start-up: run its file, and make its classes."""
    assert not any(name.startswith(("ShapePriorLib", "ShapePriorScene", "ShapePriorPanel")) for name in sys.modules)
    path = slicer.modules.shapeprior.path
    specification = importlib.util.spec_from_file_location("ShapePriorAgain", path)
    module = importlib.util.module_from_spec(specification)

    def load():
        specification.loader.exec_module(module)
        module.ShapePrior(slicer.modules.shapeprior)

    record("Added to Slicer's start-up", timed(load), 50)
    record("Opening the module for the first time", timed(lambda: slicer.util.selectModule("ShapePrior")))


def longest_pause(user, button):
    """The time of a job, and the longest gap between turns of the event loop while it runs."""
    beats, loop, timer = [now()], qt.QEventLoop(), qt.QTimer()

    def beat():
        beats.append(now())
        if user.session.job is None:
            loop.quit()

    timer.connect("timeout()", beat)
    timer.start(0)
    button.click()
    loop.exec_()
    timer.stop()
    return beats[-1] - beats[0], np.diff(beats, axis=0).max(axis=0)


def interact(user, anatomy, landmarks):
    from ShapePriorScene import actions
    from ShapePriorScene.nodes import CORRECTIONS, LANDMARKS
    from ShapePriorSelfTest.user import pause

    panel, session, random = user.panel, user.session, np.random.default_rng(0)
    pause()
    session.refines_by_itself = False  # Refinement is timed on its own.
    node = session.nodes.point_list(LANDMARKS, session.step)
    for index, name in enumerate(session.step.names):
        node.SetNthControlPointPosition(index, *landmarks[name])
    pause()
    start, size_mm, default = landmarks[session.step.names[0]], session.step.prior.atlas.size_mm, session.step.method

    def change(edit, *arguments):
        edit(*arguments)
        panel.update()

    with slicer.util.RenderBlocker():
        for method in ("shapeforest", "ssc"):
            actions.choose_method(session, method)
            node.InvokeEvent(node.PointStartInteractionEvent)
            path = start + random.normal(0, 0.04 * size_mm, (200, 3))
            times = [timed(lambda point=point: change(node.SetNthControlPointPosition, 0, *point)) for point in path]
            node.InvokeEvent(node.PointEndInteractionEvent)
            record(f"Landmark moved, {anatomy}, {method}, 95th percentile", np.percentile(times, 95, axis=0), 16)
        actions.choose_method(session, default)
        whole, longest = longest_pause(user, panel.more.refine)
        assert session.step.fit.finished
        record(f"Refinement through the panel, {anatomy}", whole)
        record(f"Longest pause while refining, {anatomy}", longest, 100)
        corrections, mesh = session.nodes.point_list(CORRECTIONS, session.step), session.step.fit.mesh
        session.catch_up()
        clicks = (mesh.points + 0.1 * size_mm * mesh.normals)[random.choice(len(mesh.points), 10, replace=False)]
        times = [timed(lambda point=point: change(corrections.AddControlPoint, *point)) for point in clicks]
        assert len(session.step.fit.corrections) == len(clicks)
        record(f"Correction click, {anatomy}, slowest of ten", np.max(times, axis=0), 50)
    pause(0.5)
    record(f"Longest pause while refining, {anatomy}, with drawing", longest_pause(user, panel.more.refine)[1])


def main(output=None, data=HERE.parents[2] / "shared" / "data"):
    start_up()
    from scans import large_ct

    from ShapePriorLib.demo import demo_landmarks
    from ShapePriorSelfTest.user import User, pause, press

    user = User()
    press(user.panel.inputs.demo)
    interact(user, "hippocampus", demo_landmarks("left"))
    user = User()
    user.panel.inputs.open_prior("liver")
    ct, clicks = large_ct(Path(data))
    slicer.util.setSliceViewerLayers(slicer.util.addVolumeFromArray(ct.array.T, ct.ijk_to_ras, "Large CT"), fit=True)
    pause()
    with slicer.util.RenderBlocker():
        whole, longest = longest_pause(user, user.panel.landmarks.quick.find)
    assert user.session.step.fit, user.panel.landmarks.error.label.text
    record("Finding a liver in a 512 × 512 × 600 CT", whole, 3000)
    record("Longest pause while finding", longest, 100)
    press(user.panel.accepting.restart)
    interact(user, "liver", clicks)
    with slicer.util.RenderBlocker():
        record("Accepting a liver into a 512 × 512 × 600 CT", timed(user.panel.accepting.accept.click), 1000)
        assert user.panel.accepted.segmentation.currentNode().GetSegmentation().GetNumberOfSegments() == 1
    text = json.dumps({"slicer": slicer.app.applicationVersion, "results": RESULTS})
    print(text)
    if output:
        Path(output).write_text(text + "\n")


run_and_exit(lambda: main(*sys.argv[1:]))
