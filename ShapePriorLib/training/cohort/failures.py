"""What a degenerate case can raise. It costs that case, and never the run."""

from ...errors import ShapePriorError

FAILURES = (ShapePriorError, ArithmeticError, ValueError, IndexError, RuntimeError, MemoryError)


def described(error: Exception) -> str:
    return " ".join(str(error).split()) or type(error).__name__
