"""What a batch has written for a case, so that it resumes, and never replaces a file that someone else wrote."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import require
from ..io.atomic import Writer, write_text, write_together
from ..io.paths import quoted


def digest_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@dataclass(frozen=True)
class Ledger:
    """`key` identifies the inputs that gave `result` and `files`, which maps paths within `folder` to digests.

    `earlier` has the digests of files from runs before that, which a kill may have left in place.
    """

    folder: Path
    stem: str
    key: str = ""
    result: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    earlier: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path, stem: str) -> "Ledger":
        """An empty one, if there is none or it is damaged."""
        try:
            return cls(folder, stem, **json.loads(cls(folder, stem).path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return cls(folder, stem)

    @property
    def path(self) -> Path:
        return self.folder / ".resume" / f"{self.stem}.json"

    @property
    def digests(self) -> list[str]:
        """Of everything that the batch has written here."""
        return sorted({*self.earlier, *self.files.values()})

    def is_done(self, key: str) -> bool:
        if key != self.key or not all((self.folder / name).is_file() for name in self.files):
            return False
        return not any(digest_of(self.folder / name) in self.earlier for name in self.edited())

    def edited(self) -> list[str]:
        return [name for name, digest in self.files.items() if digest_of(self.folder / name) != digest]

    def write(self, writers: Mapping[str, Writer]) -> None:
        """Write the files, by their paths within the folder. The ledger is put in place before any of them."""
        ours, files = self.digests, dict[str, str]()
        found = {name: digest_of(self.folder / name) for name in writers if (self.folder / name).exists()}

        def write_file(name: str, temporary: Path) -> None:
            writers[name](temporary)
            files[name] = digest_of(temporary)
            require(
                found.get(name) in (None, files[name], *ours),
                f"{quoted(self.folder / name)} was edited, or is not from this batch, so it is kept. Move it away, or "
                "choose another folder.",
            )

        def write_ledger(temporary: Path) -> None:
            write_text(json.dumps({"key": self.key, "result": self.result, "files": files, "earlier": ours}), temporary)

        write_together({self.folder / name: partial(write_file, name) for name in writers} | {self.path: write_ledger})
