"""Timing other processes."""

import subprocess
import sys
import time

import psutil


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
