"""Trains on 30 hippocampus masks and images through the panel, and scores the prior on other subjects.

Slicer --additional-module-paths ShapePrior ShapePriorTrainer --python-script Testing/benchmarks/train_in_slicer.py CSV

CSV is the hippocampus cohort's table. Prints one line of JSON. If Slicer lacks scikit-learn, this agrees to install it,
and the time of that is not counted.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import qt

sys.path += [str(Path(__file__).parents[1]), str(Path(__file__).parents[1] / "desktop")]

from extreme_clicks import extreme_clicks
from launch import run_and_exit
from thirty_cases import copy_thirty

import ShapePriorLib as sp
from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.io.segmentations import read_segmentation
from ShapePriorScene.following import missing_requirements
from ShapePriorSelfTest.user import answering, press, wait_until
from ShapePriorTrainerSelfTest.researcher import Researcher


def timed_training(user):
    """The pauses of the event loop are also given in its own processor time, which a busy machine does not stretch."""
    beats, estimates, timer, loop = [(time.perf_counter(), time.thread_time())], {}, qt.QTimer(), qt.QEventLoop()

    def beat():
        beats.append((time.perf_counter(), time.thread_time()))
        if (run := user.bench.run) is None:
            loop.quit()
        elif run.seconds_left is not None:
            estimates.setdefault(int(4 * run.done), beats[-1][0] - beats[0][0] + run.seconds_left)

    timer.connect("timeout()", beat)
    timer.start(10)
    before = os.times()
    press(user.panel.running.train, wait=False)
    loop.exec_()
    timer.stop()
    assert user.bench.prior, user.panel.running.error.label.text
    pause_ms, pause_cpu_ms = 1000 * np.diff(beats, axis=0).max(axis=0)
    return {
        "training_s": round(beats[-1][0] - beats[0][0], 1),
        "training_cpu_s": round(sum(os.times()[2:4]) - sum(before[2:4]), 1),
        "estimated_s_in_each_quarter": [round(value) for value in estimates.values()],
        "longest_pause_ms": round(pause_ms),
        "longest_pause_cpu_ms": round(pause_cpu_ms),
    }


def dice_on(cases, prior):
    rng, scores = np.random.default_rng(0), []
    for case in cases:
        mask = read_segmentation(case.segmentation)
        scores.append(
            overlap(sp.segment(sp.read_volume(case.image), extreme_clicks(mask, 1.5, rng), prior).mesh, mask).dice
        )
    return {"n_other_cases": len(scores), "dice": round(np.mean(scores), 4), "worst_dice": round(min(scores), 4)}


def main():
    with tempfile.TemporaryDirectory() as folder:
        others, user = copy_thirty(sys.argv[1], Path(folder)), Researcher()
        if missing_requirements("train"):
            user.choose(Path(folder), "installing")
            with answering("Install"):
                press(user.panel.quality.check)
            wait_until(lambda: user.bench.run is None, 1800)
        user.choose(Path(folder), "hippocampus")
        result = timed_training(user)
        prior = sp.load_prior(Path(folder) / "hippocampus.shapeprior")
    print(json.dumps(result | dice_on(others, prior) | {"card": prior.card.accuracy}), flush=True)


run_and_exit(main)
