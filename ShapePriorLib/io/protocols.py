"""Protocol files: an anatomy's name, landmarks, side, terminology and credit, as JSON."""

import json
import re
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..errors import ShapePriorError, require
from ..prior import Code, Landmark, Protocol
from .atomic import write_text
from .paths import PathLike, quoted
from .records import from_record, to_record

# Other spellings, and the names that DICOM and Slicer use.
_SYNONYMS = {"license": "licence", "color": "colour", "credits": "credit", "instructions": "instruction"}
_SYNONYMS |= {"codingschemedesignator": "scheme", "codevalue": "value", "codemeaning": "meaning"}


def read_protocol(path: PathLike) -> Protocol:
    """Keys may be in any case. One that is not known is refused, so that nothing is dropped unseen."""
    try:
        record = _with_known_keys(json.loads(Path(path).read_bytes(), object_pairs_hook=_respelled), Protocol)
        if isinstance(record.get("landmarks"), list):
            entries = [{"name": ("name", one)} if isinstance(one, str) else one for one in record["landmarks"]]
            record["landmarks"] = [_with_known_keys(one, Landmark) for one in entries]
        if record.get("terminology") is not None:
            record["terminology"] = _with_known_keys(record["terminology"], Code)
        if isinstance(record.get("side"), str):
            record["side"] = record["side"].strip().casefold() or None
        if re.fullmatch(r"#[0-9a-fA-F]{6}", str(record.get("colour"))):
            record["colour"] = list(bytes.fromhex(record["colour"][1:]))
        protocol: Protocol = from_record(Protocol, record, dict[str, Any]().__getitem__)
    except (OSError, ValueError, RecursionError, ShapePriorError) as error:
        raise ShapePriorError(f"Cannot read the protocol {quoted(path)}. {error}") from None
    return protocol


def parse_code(text: str) -> Code:
    """A coded term from `SCT:64033007:Kidney`, or from `SCT^64033007^Kidney` as Slicer writes it."""
    parts = [" ".join(part.split()) for part in re.split(r"[:^]", text, maxsplit=2)]
    require(
        len(parts) == 3 and all(part and part.isprintable() for part in parts),
        f"The terminology {quoted(text)} is not a scheme, a value and a meaning, such as SCT:64033007:Kidney.",
    )
    return Code(*parts)


def _respelled(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An object with its keys in our spelling, each with the spelling that it came in and its value."""
    record = {}
    for key, value in pairs:
        plain = re.sub(r"[\s_-]", "", key).casefold()
        name = _SYNONYMS.get(plain, plain)
        require(name not in record, f"It gives {quoted(name)} twice. Remove one.")
        record[name] = (key, value)
    return record


def _with_known_keys(record: Any, kind: type) -> dict[str, Any]:
    known = {field.name.replace("_", ""): field.name for field in fields(kind)}
    require(isinstance(record, dict), f"An object with the keys {', '.join(known.values())} is needed.")
    for name, (key, _) in record.items():
        hint = "".join(f" Did you mean '{known[near]}'?" for near in get_close_matches(name, known, 1))
        require(name in known, f"It has the unknown key {quoted(key)}.{hint} The keys are {', '.join(known.values())}.")
    return {known[name]: value for name, (_, value) in record.items()}


def write_protocol(protocol: Protocol, path: PathLike) -> None:
    write_text(json.dumps(to_record(protocol, {}), indent=2, ensure_ascii=False) + "\n", path)
