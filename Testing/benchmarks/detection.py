"""Times landmark detection on whole scans, and prints one line of JSON for each.

python Testing/benchmarks/detection.py CHEST_CT

The chest CT is enlarged to 512 × 512 × 600, with its upper slices repeated to make up a body's length. The peer is one
conversion of the same scan to float32. Times are CPU times, from a prior that was just opened.
"""

import json
import sys
import time
from itertools import pairwise

import numpy as np

import ShapePriorLib as sp
from ShapePriorLib.demo import demo_volume
from ShapePriorLib.fitting.detect import search


def whole_body(chest: sp.Volume, slice_mm: float = 3.0) -> sp.Volume:
    shape, scales = chest.array.shape, [*(np.array(chest.array.shape[:2]) / 512), slice_mm / chest.spacing_mm[2]]
    i, j, k = ((np.arange(size) * scale).astype(int) for size, scale in zip((512, 512, 600), scales, strict=True))
    k = np.where(k < shape[2], k, shape[2] - 1 - k % (shape[2] // 2))
    array = chest.array.astype(np.int16).T[np.ix_(k, j, i)].T
    return sp.Volume(array, chest.ijk_to_ras * [*scales, 1])


def measure(name: str, volume: sp.Volume, prior: sp.Prior) -> None:
    moments = [time.process_time()]
    for _ in search(volume, prior):
        moments.append(time.process_time())
    moments.append(time.process_time())
    volume.array.astype(np.float32)
    peer, total = time.process_time() - moments[-1], moments[-1] - moments[0]
    longest = max(later - earlier for earlier, later in pairwise(moments))
    figures = {"ms": total * 1000, "longest_step_ms": longest * 1000, "ratio_to_peer": total / peer}
    print(json.dumps({"name": name} | {key: round(value, 1) for key, value in figures.items()}))


if __name__ == "__main__":
    measure("hippocampus, both sides, demo brain", demo_volume(), sp.load_prior("hippocampus"))
    measure("liver, 512 x 512 x 600 CT", whole_body(sp.read_volume(sys.argv[1])), sp.load_prior("liver"))
