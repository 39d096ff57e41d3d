"""A colour of its own for each segment."""

import colorsys

import numpy as np

from .coordinates import Node

# Those of the points, which must show against an outline.
AGREES, DISAGREES, CORRECTION = (0.35, 0.85, 1.0), (1.0, 0.25, 0.2), (1.0, 0.45, 0.95)
STROKES = {"surface": CORRECTION, "inside": (0.3, 1.0, 0.35), "outside": (1.0, 0.5, 0.1)}
GUESSED = (255, 70, 60)

_LEAST_DISTANCE, _N_TRIED = 80, 24
_GOLDEN_TURN = 0.381966


def own_colour(usual: tuple[int, int, int], segmentation_node: Node | None, segment_id: str) -> tuple[int, int, int]:
    """The colour that a segment has or, for one to come, the first from `usual` on that is unlike the others'."""
    segmentation = segmentation_node.GetSegmentation() if segmentation_node else None
    ids = segmentation.GetSegmentIDs() if segmentation else ()
    taken = {one: np.multiply(segmentation.GetSegment(one).GetColor(), 255) for one in ids if segmentation}
    if not taken:
        return usual
    hue, saturation, value = colorsys.rgb_to_hsv(*np.divide(usual, 255))
    turned = [((hue + turn * _GOLDEN_TURN) % 1, max(saturation, 0.5), max(value, 0.8)) for turn in range(1, _N_TRIED)]
    choices = np.array([usual, *(np.multiply(colorsys.hsv_to_rgb(*one), 255) for one in turned)])
    avoided = [*taken.values(), *np.multiply([AGREES, DISAGREES, CORRECTION], 255)]
    distances = np.linalg.norm(choices[:, None] - avoided, axis=2).min(axis=1)
    best = choices[np.minimum(distances, _LEAST_DISTANCE).argmax()]
    red, green, blue = np.rint(taken.get(segment_id, best)).astype(int).tolist()
    return red, green, blue
