"""A fit beside two busy processes, with the default number of BLAS threads against one."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from timing import timed

_LIMITS = "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"
# Ends when its input is closed, so that it cannot outlive the benchmark.
_SPIN = (
    "import os, sys, threading; threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0))).start()\nwhile 1: pass"
)


def unlimited():
    return {name: value for name, value in os.environ.items() if name not in _LIMITS}


def slowdown(python, name, data, rounds=30):
    """The two processes take turns, so that both meet the same load. One fit gets all of a core or half, by chance."""
    with ExitStack() as stack:

        def start(*arguments, env=None):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            return stack.enter_context(subprocess.Popen([python, *arguments], env=env, **pipes))

        def fit(process):
            print(file=process.stdin, flush=True)
            return float(process.stdout.readline())

        fitters = [
            start(__file__, name, data, env=unlimited() | limits) for limits in ({}, dict.fromkeys(_LIMITS, "1"))
        ]
        list(map(fit, fitters))
        for _ in range(2):
            start("-c", _SPIN)
        default, single = zip(*[list(map(fit, fitters)) for _ in range(rounds)], strict=True)
    return sum(default) / sum(single)


def main(name, data):
    sys.path.append(str(Path(__file__).resolve().parents[2]))
    from scans import scan_for

    import ShapePriorLib as sp

    (volume, landmarks), prior = scan_for(name, Path(data)), sp.load_prior(name)
    for _ in sys.stdin:
        print(timed(lambda: sp.segment(volume, landmarks, prior))[0], flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
