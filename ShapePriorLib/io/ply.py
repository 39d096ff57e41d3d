"""Whether a PLY file holds all that its header promises. VTK's reader crashes the process on one that does not."""

import re
from typing import Literal

_SIZES = {"char": 1, "short": 2, "int": 4, "float": 4, "double": 8, "int8": 1, "int16": 2, "int32": 4}
_SIZES |= {"float32": 4, "float64": 8}


def is_whole_ply(contents: bytes) -> bool:
    end = re.search(rb"end_header[ \r]*\n", contents)
    if end is None or not contents.startswith(b"ply"):
        return False
    header = contents[: end.start()].decode("latin-1")
    in_text = re.search(r"^format\s+ascii", header, re.MULTILINE) is not None
    # Text is walked word by word, as binary is walked byte by byte.
    words = contents[end.end() :].split() if in_text else []
    order: Literal["big", "little"] = "big" if "binary_big_endian" in header else "little"
    place, limit = (0, len(words)) if in_text else (end.end(), len(contents))
    try:
        for n_items, properties in _elements(header, in_text):
            if all(len(sizes) == 1 for sizes in properties):
                place += n_items * sum(sizes[0] for sizes in properties)
                continue
            for _ in range(n_items):
                for first, *item_size in properties:
                    if place >= limit:
                        return False
                    if item_size:
                        count = contents[place : place + first]
                        n_values = int(words[place]) if in_text else int.from_bytes(count, order)
                        place += abs(n_values) * item_size[0]
                    place += first
    except (KeyError, ValueError, IndexError):
        return False
    return place <= limit


def _elements(header: str, in_text: bool) -> list[tuple[int, list[list[int]]]]:
    """Each element's count, and for each of its properties the size of a value, or of a list's length and items."""
    elements: list[tuple[int, list[list[int]]]] = []
    for keyword, *words in filter(None, map(str.split, header.splitlines())):
        if keyword == "element":
            elements.append((abs(int(words[1])), []))
        elif keyword == "property":
            types = words[1:3] if words[0] == "list" else words[:1]
            elements[-1][1].append([1 if in_text else _SIZES[name.removeprefix("u")] for name in types])
    return elements
