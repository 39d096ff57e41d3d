"""Runs the trainer's self-test, or those of its cases whose names hold a word, and exits with its result.

Slicer --additional-module-paths ShapePrior ShapePriorTrainer \\
    --python-script Testing/desktop/trainer_self_test.py [WORD]

It needs scikit-learn and filelock in Slicer. If one is missing, it waits until you let the panel install it.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent))

from launch import run_and_exit

from ShapePriorSelfTest.runner import run_all
from ShapePriorTrainerSelfTest import CASES

run_and_exit(lambda: run_all(*sys.argv[1:2], cases=CASES))
