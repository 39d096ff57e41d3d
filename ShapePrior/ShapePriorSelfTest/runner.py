"""Runs the cases, and fails on any exception that reaches Slicer's log on the way."""

import sys
import traceback
import unittest
from collections.abc import Sequence
from typing import Any

import slicer

from ShapePriorPanel.recent import SETTING

from .coming_back import ComingBack
from .flow import Flow
from .hard_cases import HardCases
from .masking import Masked
from .several_parts import SeveralParts
from .tools import Tools


def run_all(
    pattern: str = "",
    cases: Sequence[type[unittest.TestCase]] = (Flow, Tools, Masked, ComingBack, HardCases, SeveralParts),
) -> None:
    """Run the cases whose names hold `pattern`. Raises AssertionError unless all pass."""
    assert slicer.util.mainWindow(), "The self-test clicks in the views: start Slicer with its main window."
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{pattern}*"]
    suite = unittest.TestSuite(map(loader.loadTestsFromTestCase, cases))
    # Exceptions in Qt slots and VTK observers are printed, and never reach the test that caused them.
    uncaught: list[str] = []

    def record(*exception: Any) -> None:
        uncaught.append("".join(traceback.format_exception(*exception)))
        hook(*exception)

    settings = slicer.app.userSettings()
    opened_priors = settings.value(SETTING, "[]")
    hook, sys.excepthook = sys.excepthook, record
    try:
        result = unittest.TextTestRunner(sys.stdout, verbosity=2).run(suite)
    finally:
        sys.excepthook = hook
        settings.setValue(SETTING, opened_priors)
    assert result.testsRun, f"No case is named like {pattern!r}."
    assert result.wasSuccessful(), f"{len(result.failures) + len(result.errors)} of {result.testsRun} cases failed."
    assert not uncaught, f"The log holds {len(uncaught)} tracebacks. The first:\n{uncaught[0]}"
