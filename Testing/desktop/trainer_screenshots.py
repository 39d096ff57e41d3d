"""Takes the pictures of the trainer module in Screenshots/, on a screen of at least 1600 × 1000.

Slicer --additional-module-paths ShapePrior ShapePriorTrainer \\
    --python-script Testing/desktop/trainer_screenshots.py [CSV]

Given the hippocampus cohort's table, it takes the pictures of training. Given `study`, it takes those of a study, and
given nothing, those of inspection.
"""

import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np

sys.path.append(str(Path(__file__).parent))

from launch import run_and_exit
from pictures import begin, shoot
from thirty_cases import copy_thirty

from ShapePriorLib.demo import demo_landmarks
from ShapePriorSelfTest.runner import run_all
from ShapePriorSelfTest.user import pick, press, wait_until
from ShapePriorTrainerSelfTest.researcher import Researcher, click_cell, type_into
from ShapePriorTrainerSelfTest.studying import Studying

LANDMARKS = {
    "head_front": "The front of the head, on its medial side.",
    "head_base": "The underside of the head, on its medial side.",
    "tail_top": "The top of the tail, on its medial side.",
    "body": "The medial edge, halfway along.",
}


def training(table, folder):
    copy_thirty(table, folder)
    begin()
    user = Researcher()
    panel = user.panel
    user.choose(folder, "hippocampus")
    type_into(panel.cases.modality, "T1-weighted MRI")

    user.run(panel.quality.check)
    click_cell(panel.quality.table, 0, 1)
    click_cell(panel.quality.table, 0, 0)
    shoot("train-quality")

    pick(panel.landmarks.kind, "My own, placed on the mean shape")
    press(panel.landmarks.place)
    mean = user.bench.review.mean
    medial = mean.points[mean.normals[:, 0] > 0.6]
    _, y, z = medial.T
    for measure in y, -z, z, -np.abs(y - (y.min() + y.max()) / 2):
        user.click_mean(medial[measure.argmax()])
    press(panel.landmarks.place)
    for row, texts in enumerate(LANDMARKS.items()):
        for column, text in enumerate(texts):
            panel.landmarks.table.item(row, column).setText(text)
    press(panel.running.train)
    wait_until(lambda: user.bench.run.done > 0.3 and user.bench.run.seconds_left, 1800)
    shoot("train-landmarks")
    press(panel.running.background.cancel)
    wait_until(lambda: user.bench.run is None, 1800)


def inspection():
    clinician = begin()
    press(clinician.panel.inputs.demo)
    clinician.place(demo_landmarks("left"))
    panel = Researcher().panel
    panel.widget.currentIndex = 1
    pick(panel.model.choice.box, "Hippocampus")
    panel.model.sliders[0].value = 20
    shoot("inspect-modes")
    for name, button in ("votes", panel.fit.votes), ("ssc", panel.fit.ssc):
        press(button)
        wait_until(lambda: panel.fit.job is None)
        shoot(f"inspect-{name}")


def study():
    begin()
    with patch.object(Studying, "seen", lambda self, name: shoot(name)):
        run_all("group_map", cases=[Studying])


def main():
    if sys.argv[1:] == ["study"]:
        study()
        return
    if not sys.argv[1:]:
        inspection()
        return
    with tempfile.TemporaryDirectory() as folder:
        training(sys.argv[1], Path(folder))


run_and_exit(main)
