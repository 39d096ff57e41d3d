"""Clocks, and the rows of the benchmark's table."""

import statistics
import subprocess
import sys
import time
import tracemalloc

import psutil


def timed(action):
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def cpu_timed(action):
    """In the processor time of all this process's threads, which other programs hardly stretch."""
    start = time.process_time()
    result = action()
    return time.process_time() - start, result


def median_time(action, repeats=5):
    """After a first call, which is not timed."""
    result = action()
    return statistics.median(timed(action)[0] for _ in range(repeats)), result


def peak_bytes(action):
    """The most that Python and numpy allocate at once."""
    tracemalloc.start()
    action()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def command(*arguments):
    """The time of one `shapeprior` command, and the peak memory of all its processes together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "ShapePriorLib", *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        if time.perf_counter() - start > 3:  # Watching would slow a short command down.
            peak = max(peak, _resident(process))
            time.sleep(0.2)
        time.sleep(0.002)
    if process.returncode:
        raise RuntimeError(f"shapeprior {arguments[0]} failed")
    return time.perf_counter() - start, peak


def _resident(process):
    try:
        return sum(one.memory_info().rss for one in [process, *process.children(recursive=True)])
    except psutil.NoSuchProcess:
        return 0


def shown(seconds):
    return (
        f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s" if seconds < 999 else f"{seconds:.0f} s"
    )


def row(*cells):
    return "| " + " | ".join([*cells, *[""] * (5 - len(cells))]) + " |"


def beside(work, ours, peer, theirs, target=None, our_note="", their_note=""):
    goal = "" if target is None else f"{target}×: {'met' if theirs / ours >= target else 'MISSED'}"
    return row(work, shown(ours) + our_note, f"{peer}: {shown(theirs)}{their_note}", f"{theirs / ours:,.1f}×", goal)


def within(work, ours, budget=None, note=""):
    goal = "" if budget is None else f"{shown(budget)}: {'met' if ours <= budget else 'MISSED'}"
    return row(work, shown(ours) + note, "", "", goal)
