"""Clocks, and times as the tables show them."""

import statistics
import time

BESIDE = "Work", "ShapePrior", "Peer", "Ratio"


def timed(action):
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def cpu_timed(action):
    """In the processor time of all this process's threads, which other programs hardly stretch."""
    start = time.process_time()
    result = action()
    return time.process_time() - start, result


def median_time(action, repeats=3):
    """After a first call, which is not timed."""
    result = action()
    return statistics.median(timed(action)[0] for _ in range(repeats)), result


def shown(seconds):
    if seconds < 0.0995:
        return f"{1000 * seconds:.{0 if seconds >= 0.001 else 1}f} ms"
    return f"{seconds:.{2 if seconds < 0.995 else 1 if seconds < 9.95 else 0}f} s"


def ratio(value):
    return f"{value:,.{1 if value < 9.95 else 0}f}×"


def beside(work, ours, peer, theirs, dice=None):
    notes = [f" ({value:.3f})" for value in dice] if dice else ["", ""]
    return work, shown(ours) + notes[0], f"{peer}: {shown(theirs)}{notes[1]}", ratio(theirs / ours)


def by_column(columns):
    """Rows from a `{work: cell}` for each column."""
    works = dict.fromkeys(work for column in columns for work in column)
    return [(work, *(column.get(work, "") for column in columns)) for work in works]
