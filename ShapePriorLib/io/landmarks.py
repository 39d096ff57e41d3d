"""Named points, in the files that Slicer saves."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from ..errors import ShapePriorError, require
from ..geometry.arrays import Array
from .atomic import write_text
from .paths import LANDMARK_SUFFIXES, PathLike, listed, quoted, require_suffix
from .space import swap_points
from .tables import parse_number, read_table, read_text, split_rows

MOST_POINTS = 10_000
_FARTHEST_MM = 1e7
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
_SYSTEMS = {"RAS": "RAS", "0": "RAS", "LPS": "LPS", "1": "LPS"}
_STATUSES = ("undefined", "preview", "defined", "missing")  # In the order of their numbers in .fcsv files.
_PLACED = {"": True, "1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}

# A placed point's label, which may be empty, and its RAS position in millimetres.
_Points: TypeAlias = Iterator[tuple[str, Array]]


def read_landmarks(path: PathLike) -> dict[str, Array]:
    """The placed points of a markups file or a point table, in file order, in RAS millimetres.

    A point without a label is named as Slicer would name it: `F-1`, `F-2`, ...
    """
    suffix = require_suffix(path, LANDMARK_SUFFIXES, "read landmarks from")
    reader = {".fcsv": _read_fcsv, ".csv": _read_point_table, ".tsv": _read_point_table}.get(suffix, _read_json)
    landmarks: dict[str, Array] = {}
    for number, (label, point) in enumerate(reader(path), 1):
        name = label.strip() or f"F-{number}"
        require(number <= MOST_POINTS, f"{quoted(path)} has more than {MOST_POINTS:,} points, which is the limit.")
        require(name not in landmarks, f"{quoted(path)} has two landmarks named {quoted(name)}. Rename or delete one.")
        landmarks[name] = point
    return landmarks


def write_landmarks(
    landmarks: Mapping[str, Any], path: PathLike, descriptions: Mapping[str, str] | None = None
) -> None:
    """Write RAS points as a Slicer point list."""
    require_suffix(path, (".mrk.json", ".json"), "write landmarks to")
    points = []
    for name, point in landmarks.items():
        position = _position(np.ravel(point).tolist(), f"The landmark {quoted(name)}", "RAS")
        points.append({"label": name, "position": swap_points(position).tolist(), "positionStatus": "defined"})
        if descriptions:
            points[-1]["description"] = descriptions.get(name, "")
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "coordinateUnits": "mm", "controlPoints": points}
    write_text(json.dumps({"@schema": _SCHEMA, "markups": [markup]}, indent=2, ensure_ascii=False) + "\n", path)


def _read_json(path: PathLike) -> _Points:
    """Slicer writes the unit that it displays as `coordinateUnits`, but reads and writes positions in millimetres."""
    try:
        document = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise ShapePriorError(f"{quoted(path)} is not valid JSON ({error}). Save it again from Slicer.") from error
    markups = _objects(document, "markups", path)
    # Lines, planes and boxes that are saved beside a point list are measurements, not landmarks.
    for markup in [markup for markup in markups if markup.get("type") == "Fiducial"] or markups:
        system = _system(markup.get("coordinateSystem") or "LPS", path)
        for point in _objects({"controlPoints": [], **markup}, "controlPoints", path):
            label = "" if point.get("label") is None else str(point["label"])
            what = f"The landmark {quoted(label)} of {quoted(path)}"
            status = str(point.get("positionStatus", "defined" if "position" in point else "undefined"))
            status = status.strip().casefold()
            require(status in _STATUSES, f"{what} has the unknown positionStatus {quoted(status)}.")
            if status == "defined":
                yield label, _position(point.get("position"), what, system)


def _objects(parent: Any, key: str, path: PathLike) -> list[dict[str, Any]]:
    items = parent.get(key) if isinstance(parent, dict) else None
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise ShapePriorError(f"{quoted(path)} is not a Slicer markups file: it has no list of '{key}'.")
    return items


def _read_fcsv(path: PathLike) -> _Points:
    """Slicer ignores the `columns` line, and so does this: the layout follows from whether there is a version."""
    text = read_text(path, stray_returns=True)
    comment = re.compile(r'^[ "]*#(.*)', re.MULTILINE)
    settings = {}
    for line in comment.findall(text):
        key, _, value = line.partition("=")
        settings[key.strip().casefold()] = value.strip(' \t",;')
    versioned = "markups fiducial file version" in settings or settings.get("columns", "").lower().startswith("id")
    require(
        "coordinatesystem" in settings or (settings and not versioned),
        f"{quoted(path)} does not say whether it is in RAS or LPS. "
        "Save it again from Slicer, or add the line '# CoordinateSystem = LPS' (or RAS).",
    )
    system = _system(settings.get("coordinatesystem", "RAS"), path)
    body = comment.sub("", text)
    delimiter = max(",;\t", key=body.count) if body.count(";") + body.count("\t") else ","
    label_column = 11 if versioned else 0
    for line, cells in split_rows(body, delimiter, path):
        require(
            len(cells) >= 12 if versioned else 4 <= len(cells) < 12,
            f"Line {line} of {quoted(path)} has {len(cells)} cells, which does not fit the file's header. "
            "Save it again from Slicer.",
        )
        what = f"The landmark {quoted(cells[label_column])} on line {line} of {quoted(path)}"
        status = parse_number(cells[14]) if len(cells) > 14 and cells[14] else _STATUSES.index("defined")
        require(status in range(len(_STATUSES)), f"{what} has an unknown position status. Save it again from Slicer.")
        if status == _STATUSES.index("defined"):
            yield cells[label_column], _position(cells[1:4], what, system)


def _read_point_table(path: PathLike) -> _Points:
    table = read_table(path, ("label", "name", "defined", "r", "a", "l", "p", "s"))
    systems = [system for system in ("RAS", "LPS") if set(system.lower()) <= set(table.columns)]
    require(
        len(systems) == 1,
        f"{quoted(path)} needs the columns label, r, a, s or label, l, p, s, which say whether it is in RAS or LPS.",
    )
    numbers = [row[axis] for row in table.rows.values() for axis in systems[0].lower()]
    for mark, other in (",.", ".,"):
        doubtful = [cell for cell in numbers if re.fullmatch(rf"[+-]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}", cell)]
        decimals = {found[1] for cell in set(numbers) - set(doubtful) if (found := re.search(r"([.,])[0-9]*$", cell))}
        require(
            not doubtful or decimals != {other},
            f"{quoted(path)} has decimals after '{other}', so {listed(doubtful)} may be thousands or decimals. "
            "Save it without a separator of thousands.",
        )
    for line, row in table.rows.items():
        label, cells = row.get("label", row.get("name", "")), [row[axis] for axis in systems[0].lower()]
        is_units = all(cell.strip("()[]").casefold() in ("mm", "-") for cell in cells)
        if is_units or (label.casefold() == "total" and line == max(table.rows)):
            continue
        what = f"The landmark {quoted(label)} on line {line} of {quoted(path)}"
        defined = row.get("defined", "").casefold().removesuffix(".0")
        require(defined in _PLACED, f"{what} has {quoted(defined)} under 'defined', where 1 or 0 is needed.")
        if _PLACED[defined] and any(cells):
            yield label, _position(cells, what, systems[0])


def _system(value: Any, path: PathLike) -> str:
    name = str(value).strip().upper()
    require(name in _SYSTEMS, f"{quoted(path)} is in the coordinate system {quoted(name)}. Save it in LPS or RAS.")
    return _SYSTEMS[name]


def _position(values: Any, what: str, system: str) -> Array:
    texts = [str(value) for value in (values if isinstance(values, list) else [values])]
    numbers = [parse_number(text) for text in texts]
    point = [math.nan if number is None else number for number in numbers]
    require(
        len(point) == 3 and all(abs(number) < _FARTHEST_MM for number in point),
        f"{what} has the position {quoted(', '.join(texts))}, which is not three finite numbers of millimetres. "
        "Place it again.",
    )
    return swap_points(np.array(point)) if system == "LPS" else np.array(point)
