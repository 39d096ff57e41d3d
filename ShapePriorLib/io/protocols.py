"""Protocol files: an anatomy's name, landmarks, side, terminology and credit, as JSON."""

import json
from pathlib import Path
from typing import Any

from ..errors import ShapePriorError
from ..prior import Protocol
from .atomic import write_text
from .paths import PathLike, quoted
from .records import from_record, to_record


def read_protocol(path: PathLike) -> Protocol:
    try:
        return from_record(Protocol, json.loads(Path(path).read_bytes()), dict[str, Any]().__getitem__)
    except (OSError, ValueError, RecursionError, ShapePriorError) as error:
        raise ShapePriorError(f"Cannot read the protocol {quoted(path)}. {error}") from None


def write_protocol(protocol: Protocol, path: PathLike) -> None:
    write_text(json.dumps(to_record(protocol, {}), indent=2, ensure_ascii=False) + "\n", path)
