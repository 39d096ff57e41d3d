"""The words in the names of cases and their files, and what they say."""

import re
import unicodedata
from collections.abc import Iterable

MASK_WORDS = {"seg", "segm", "segmentation", "segmentations", "label", "labels", "labelmap", "mask", "masks"}
MASK_WORDS |= {"gt", "truth", "dseg"}
IMAGE_WORDS = {"image", "img", "imaging", "scan", "volume", "vol"}
ROLE_WORDS = MASK_WORDS | IMAGE_WORDS | {"landmarks", "points", "markups"}
SIDE_WORDS = {"left": "left", "right": "right"}
SIDE_INITIALS = {"l": "left", "lh": "left", "lt": "left", "r": "right", "rh": "right", "rt": "right"}
# The digit of a weighting such as T2, or of a vertebra or a run such as L3 or R1, belongs to its letter.
_WORD = re.compile(r"(?<![^\W_])t[12]w?(?![^\W_])|(?<![^\W\d_])[lr](?=[0-9])[0-9]+|[0-9]+|[^\W\d_]+")


def words_of(name: str) -> tuple[str, ...]:
    """Numbers and words in lower case."""
    spaced = re.sub(r"(Left|Right)(?![a-z])", r" \1 ", unicodedata.normalize("NFC", name))
    return tuple(_WORD.findall(spaced.casefold()))


def side_of(name: str, initials: bool = True) -> str | None:
    """The one side that a name has. BIDS writes `hemi-L`, which is no initial of anything else."""
    words = words_of(name)
    known = SIDE_WORDS | SIDE_INITIALS if initials or "hemi" in words else SIDE_WORDS
    sides = {known[word] for word in words if word in known}
    return sides.pop() if len(sides) == 1 else None


def without_sides(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(word for word in words if word not in SIDE_WORDS | SIDE_INITIALS and word != "hemi")
