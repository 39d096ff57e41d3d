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
from ShapePriorSelfTest.user import answering, click_row, pause, pick, press


def look_from(direction):
    camera = slicer.app.layoutManager().threeDWidget(0).threeDView().cameraNode().GetCamera()
    camera.SetPosition(*(np.array(camera.GetFocalPoint()) + 300 * np.array(direction)))
    camera.SetViewUp(0, 0, 1)


def hippocampus():
    user, left = begin(), demo_landmarks("left")
    panel, centre = user.panel, np.mean(list(left.values()), axis=0)
    look_from((-1, 0.25, 0.45))
    press(panel.inputs.demo)
    press(panel.landmarks.quick.click)
    with answering("Left"):
        user.click_at(np.mean([left[name] for name in left if "head" in name], axis=0))
    shoot("refined")
    press(panel.accepting.restart)

    user.place(dict(list(left.items())[:4]))
    press(panel.landmarks.jump)
    shoot("landmarks")

    user.place({**left, "body_lateral": left["body_lateral"] - np.array([18, 0, 0])})
    press(panel.landmarks.jump)
    shoot("misplaced")
    press(panel.landmarks.clear)
    user.place(left)
    views.jump_to(centre, centred=True)

    press(panel.correcting.uncertainty)
    press(panel.correcting.look)
    press(panel.correcting.tools["surface"])
    shoot("uncertainty")
    press(panel.correcting.uncertainty)
    sound = user.session.step.fit.mask()
    user.accept()

    user.run(panel.landmarks.quick.find)
    user.accept()
    views.zoom_to(centre * [0.0, 1, 1], height_mm=130)
    slicer.app.layoutManager().sliceWidget("Yellow").mrmlSliceNode().JumpSliceByCentering(*centre)
    look_from((-0.3, 1, 0.6))
    views.frame_in_3d(np.array([*left.values(), *demo_landmarks("right").values()]))
    shoot("accepted")
    repair((sound.array > 0) | sound.ball(left["body_lateral"] - [4, 0, 0], 6))


def repair(mask):
    user = begin()
    press(user.panel.inputs.demo)
    node, volume = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode"), user.session.step.scan.node
    node.CreateDefaultDisplayNodes()
    segment_id = node.GetSegmentation().AddEmptySegment("", "Painted hippocampus")
    slicer.util.updateSegmentBinaryLabelmapFromArray(mask.T.astype(np.uint8), node, segment_id, volume)
    look_from((-1, 0.25, 0.45))
    user.take_effect(node, volume)
    user.run(user.panel.landmarks.quick.repair)
    slicer.util.selectModule("ShapePrior")
    pause()
    click_row(user.panel.correcting.regions, 0)
    shoot("repair")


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
