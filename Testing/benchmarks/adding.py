"""What adding cases to a prior gains, costs and forgets.

python Testing/benchmarks/adding.py COHORT.csv PRIOR [--subjects 5] [--cases N] [--detect] [-o GROWN.shapeprior]

The cases of the table's first subjects go through `shapeprior add`, each in a process of its own. The other subjects'
are scored before and after, from their `clicks` or by detection.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import ShapePriorLib as sp
from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.io.segmentations import read_segmentation


def score(title, prior, cases, detect):
    found = []
    for case in cases:
        volume, side = sp.read_volume(case.image), case.side if prior.protocol.paired else None
        try:
            clicks = sp.detect_landmarks(volume, prior, side) if detect else sp.read_landmarks(case.clicks)
            fit = sp.segment(volume, clicks, prior, side=side)
        except sp.ShapePriorError:
            found.append((0, False))
            continue
        found.append((overlap(fit.mesh, read_segmentation(case.segmentation, case.label)).dice, fit.verdict.supported))
    dice, supported = np.transpose(found)
    print(f"{title}: Dice {dice.mean():.4f}, worst {dice.min():.3f}, {supported.sum():.0f} of {len(dice)} supported")


def add(source, case, output):
    options = [f"--{name}={value}" for name in ("label", "side") if (value := getattr(case, name))]
    began, used = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = ["add", source, case.image, case.segmentation, "-o", output, *options]
    subprocess.run([sys.executable, "-m", "ShapePriorLib", *command], check=True, stdout=subprocess.DEVNULL)
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
    dice = sp.load_prior(output).growth.predictions[-1]
    print(f"Added {case.name} in {time.monotonic() - began:.1f} s ({used:.1f} s of processor), predicted at {dice:.3f}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("cohort")
    parser.add_argument("prior")
    parser.add_argument("--subjects", type=int, default=5)
    parser.add_argument("--cases", type=int, help="of each subject, taking the sides in turn (default: all)")
    parser.add_argument("--detect", action="store_true")
    parser.add_argument("-o", "--output")
    arguments = parser.parse_args()
    cases = read_cohort(arguments.cohort)
    subjects = list(dict.fromkeys(case.subject for case in cases))[: arguments.subjects]
    unseen, added = [case for case in cases if case.subject not in subjects], []
    for number, subject in enumerate(subjects):
        own = [case for case in cases if case.subject == subject]
        added += (own[number % len(own) :] + own[: number % len(own)])[: arguments.cases]
    score("Unseen, before", sp.load_prior(arguments.prior), unseen, arguments.detect)
    with tempfile.TemporaryDirectory() as folder:
        source, output = arguments.prior, arguments.output or Path(folder) / "grown.shapeprior"
        for case in added:
            add(source, case, output)
            if source != output:
                score("The first case, once learned", sp.load_prior(source := output), added[:1], arguments.detect)
        score("The first case, at the end", sp.load_prior(output), added[:1], arguments.detect)
        score("Unseen, after", sp.load_prior(output), unseen, arguments.detect)


if __name__ == "__main__":
    main()
