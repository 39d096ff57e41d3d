"""Takes the pictures of the clinician's module in Screenshots/, on a screen of at least 1600 × 1000.

Slicer --additional-module-paths ShapePrior --python-script Testing/desktop/screenshots.py [LIVER_CT LIVER_LANDMARKS]
"""

import sys
from pathlib import Path

import numpy as np
import slicer

sys.path.append(str(Path(__file__).parent))

from launch import run_and_exit
from pictures import begin, shoot

import ShapePriorLib as sp
from ShapePriorLib.demo import demo_landmarks
from ShapePriorPanel import views
from ShapePriorSelfTest.user import pick, press


def look_from(direction):
    camera = slicer.app.layoutManager().threeDWidget(0).threeDView().cameraNode().GetCamera()
    camera.SetPosition(*(np.array(camera.GetFocalPoint()) + 300 * np.array(direction)))
    camera.SetViewUp(0, 0, 1)


def hippocampus():
    user, left = begin(), demo_landmarks("left")
    panel, centre = user.panel, np.mean(list(left.values()), axis=0)
    look_from((-1, 0.25, 0.45))
    press(panel.inputs.demo)
    user.place(dict(list(left.items())[:4]))
    press(panel.landmarks.jump)
    shoot("landmarks")

    user.place({**left, "body_lateral": left["body_lateral"] - np.array([18, 0, 0])})
    press(panel.landmarks.jump)
    shoot("misplaced")
    press(panel.landmarks.clear)
    user.place(left)
    views.jump_to(centre, centred=True)
    shoot("refined")

    press(panel.correcting.uncertainty)
    press(panel.correcting.look)
    press(panel.correcting.correct)
    shoot("uncertainty")
    press(panel.correcting.uncertainty)
    user.accept()

    user.run(panel.landmarks.find)
    user.accept()
    views.zoom_to(centre * [0.0, 1, 1], height_mm=130)
    slicer.app.layoutManager().sliceWidget("Yellow").mrmlSliceNode().JumpSliceByCentering(*centre)
    look_from((-0.3, 1, 0.6))
    views.frame_in_3d(np.array([*left.values(), *demo_landmarks("right").values()]))
    shoot("accepted")


def liver(image, landmarks):
    user = begin()
    slicer.util.loadVolume(image, {"name": "Abdominal CT"})
    look_from((0.2, 1, 0.1))
    pick(user.panel.inputs.anatomy, "Liver")
    user.place(sp.read_landmarks(landmarks))
    views.zoom_to(user.session.step.fit.mesh.points.mean(axis=0), height_mm=250)
    shoot("liver")


def main():
    hippocampus()
    if sys.argv[1:]:
        liver(*sys.argv[1:])


run_and_exit(main)
