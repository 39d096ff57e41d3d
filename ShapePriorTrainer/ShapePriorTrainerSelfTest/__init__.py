"""The self-test, which drives the real panel in desktop Slicer."""

from .inspecting import Inspecting
from .several_parts import SeveralParts
from .studying import Studying
from .training import Training

CASES = Training, SeveralParts, Inspecting, Studying
