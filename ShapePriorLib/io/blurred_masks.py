"""Telling a crisp labelmap from one that was interpolated, and both from a scan, by each voxel's neighbours."""

from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import Array

MOST_FLAT_VALUES = 32  # With more values than this, a mask may be blurred, or no mask at all.
_MOST_SAMPLES = 400_000


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """The `(n,)` values of a sample of the positive voxels, and those of their `(axes, 2, n)` neighbours."""

    own: Array
    beside: Array

    @classmethod
    def of(cls, values: Array) -> "Neighbourhoods":
        sizes = np.array(values.shape)
        step = int(np.ceil((np.count_nonzero(values) / _MOST_SAMPLES) ** (1 / max(int(np.sum(sizes > 1)), 1))))
        places = np.argwhere(values[::step, ::step, ::step] > 0) * step
        moves = np.eye(3, dtype=int)[sizes > 1]
        beside = [[values[tuple(np.clip(places + sign * move, 0, sizes - 1).T)] for sign in (-1, 1)] for move in moves]
        return cls(values[tuple(places.T)].astype(float), np.maximum(np.array(beside, float), 0))

    def blurred_level(self, is_noisy: bool = False) -> float:
        """The value of the one plateau that all the lower voxels lead up to, or 0 if there is no such."""
        lowest, highest = self.beside.min(axis=(0, 1)), self.beside.max(axis=(0, 1))
        core = self.own[np.minimum(self.own, lowest) > self.own.max(initial=0) / 2]
        if not core.size:
            return 0.0
        level = float(np.quantile(core, 0.75, method="nearest"))
        if np.mean(np.abs(core - level) <= 0.1 * level) < 0.5 or self.own.max() > 1.4 * level:
            return 0.0
        slope = (self.own > 0.1 * level) & (self.own < 0.9 * level)
        if is_noisy or not slope.any():
            return level if is_noisy and np.count_nonzero(slope) < len(core) / 2 else 0.0
        plateaus = self.own[(lowest == self.own) & (highest == self.own)]
        # Ringing leaves flat spots beside the level, and beside 0.
        margin = 0.05 * level * (len(np.unique(self.own)) > MOST_FLAT_VALUES)
        others = np.count_nonzero((np.abs(plateaus - level) > margin) & (plateaus > margin))
        is_one = others <= 0.01 * len(core) and np.mean(highest[slope] > self.own[slope]) > 0.9
        return level if is_one else 0.0

    def is_textured(self) -> bool:
        """Whether most voxels differ from their neighbours, as a scan's do."""
        return bool(np.mean(self.beside == self.own) < 0.5)

    def is_graded(self) -> bool:
        """Whether the way from the background into a higher label often leads through a lower one."""
        if (self.beside == self.own).all(axis=(0, 1)).mean() < 0.02:
            return False  # There are no regions to lead into.
        outward, inward = self.beside, self.beside[:, ::-1]
        entering = (outward == 0) & (inward >= 2)
        return bool(np.count_nonzero(entering & (self.own < inward)) > 0.4 * np.count_nonzero(entering))
