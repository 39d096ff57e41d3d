"""Runs the self-test, or those of its cases whose names hold a word, and exits with its result.

Slicer --additional-module-paths ShapePrior --python-script Testing/desktop/self_test.py [WORD]
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent))

from launch import run_and_exit

from ShapePriorSelfTest.runner import run_all

run_and_exit(lambda: run_all(*sys.argv[1:]))
