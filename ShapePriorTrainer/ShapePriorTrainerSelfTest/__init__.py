"""The self-test, which drives the real panel in desktop Slicer."""

from .inspecting import Inspecting
from .studying import Studying
from .training import Training

CASES = Training, Inspecting, Studying
