"""Frozen dataclasses to JSON and arrays, and back, guided by their type annotations alone."""

import math
import re
from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from ..errors import require
from ..geometry.arrays import Array

LONGEST_TEXT = 10_000
# These would steer a terminal, end a C string, or fail when a name is written to a file.
_UNWRITABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


def to_record(value: Any, arrays: dict[str, Array], place: str = "") -> Any:
    """The JSON form of `value`. Its arrays go into `arrays`, each under its dotted place, which the JSON names."""
    if is_dataclass(value):
        return {
            f.name: to_record(getattr(value, f.name), arrays, f"{place}.{f.name}".lstrip(".")) for f in fields(value)
        }
    if isinstance(value, np.ndarray):
        arrays[place] = value
        return place
    if isinstance(value, tuple | list):
        return [to_record(item, arrays, f"{place}.{index}") for index, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def from_record(kind: Any, record: Any, array_named: Callable[[str], Array], place: str = "") -> Any:
    """A value of the annotated type `kind`. The record chooses values only, never which classes are built."""
    origin, parts = get_origin(kind), get_args(kind)
    wrong = f"Its entry '{place}' is missing or of the wrong kind."
    if origin is UnionType or type(None) in parts:
        return None if record is None else from_record(parts[0], record, array_named, place)
    if kind == Array:
        require(record == place, wrong)
        return array_named(place)
    if isinstance(kind, type) and is_dataclass(kind):
        require(isinstance(record, dict), wrong)
        hints = get_type_hints(kind)
        names = [f.name for f in fields(kind) if f.name in record or f.default is f.default_factory is MISSING]
        return kind(**{n: from_record(hints[n], record.get(n), array_named, f"{place}.{n}".lstrip(".")) for n in names})
    if origin is tuple:
        require(isinstance(record, list) and (parts[-1] is ... or len(record) == len(parts)), wrong)
        return tuple(from_record(parts[0], item, array_named, f"{place}.{index}") for index, item in enumerate(record))
    if origin is dict:
        require(isinstance(record, dict), wrong)
        keys = [from_record(str, key, array_named, place) for key in record]
        return {key: from_record(parts[1], record[key], array_named, f"{place}.{key[:40]!r}") for key in keys}
    if kind is float:
        require(type(record) in (int, float) and abs(record) < 1e300 and math.isfinite(record), wrong)
        return float(record)
    require(type(record) is kind, wrong)
    require(len(str(record)) <= LONGEST_TEXT, f"Its entry '{place}' is past the limit of {LONGEST_TEXT:,} characters.")
    require(not _UNWRITABLE.search(str(record)), f"Its entry '{place}' has control characters or is not valid text.")
    return record
