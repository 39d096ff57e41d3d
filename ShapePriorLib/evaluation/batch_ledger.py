"""What a batch has written for a case, so that it resumes, and never replaces a file that someone else wrote."""

import hashlib
import json
import shutil
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from ..errors import require
from ..io.atomic import Writer, write_text, write_together
from ..io.paths import MESH_SUFFIXES, quoted, safe_file_name, stem_of, suffix_of
from .batch_inputs import Inputs, digest_of

RECORDS = ".resume"
MASKS, MESHES, UNSUPPORTED = "masks", "meshes", "unsupported"
ARCHIVE = "earlier"


def file_stem(name: str) -> str:
    """A name that had to be changed gets a digest, so that two cases never share a file."""
    safe = safe_file_name(name)
    return safe if safe == name else f"{safe}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"


def is_result(name: str) -> bool:
    """Whether a path within the batch's folder is that of a mask or a mesh."""
    return name.partition("/")[0] in (MASKS, MESHES, UNSUPPORTED)


def result_name(stem: str, suffix: str, apart: bool) -> str:
    """The path within the batch's folder of a case's mask or mesh."""
    return f"{UNSUPPORTED if apart else MESHES if suffix in MESH_SUFFIXES else MASKS}/{stem}{suffix}"


def new_archive(folder: Path) -> Path:
    """Where the results that are replaced from now on are to be kept."""
    stamp = time.strftime("%Y-%m-%d_%H%M%S")
    archives = (folder / ARCHIVE / (f"{stamp}_{number}" if number else stamp) for number in count())
    return next(path for path in archives if not path.exists())


def _usual_place(name: str) -> str:
    return result_name(stem_of(name), suffix_of(name), apart=False)


@dataclass(frozen=True)
class Ledger:
    """`inputs` and `key`, a digest of the code, the prior and the options, gave `result` and `files`.

    `files` maps paths within `folder` to digests. `earlier` has the digests of files from runs before that, which a
    kill may have left in place.
    """

    folder: Path
    stem: str
    key: str = ""
    inputs: Inputs = field(default_factory=Inputs)
    result: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    earlier: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path, stem: str) -> "Ledger":
        """An empty one, if there is none or it is damaged."""
        try:
            record = json.loads(cls(folder, stem).path.read_bytes())
            return cls(folder, stem, **record | {"inputs": Inputs(**record.get("inputs", {}))})
        except (FileNotFoundError, ValueError, TypeError, AttributeError):
            return cls(folder, stem)

    @classmethod
    def all_in(cls, folder: Path) -> list["Ledger"]:
        """Of every case that has a mask or a mesh in the folder."""
        ledgers = (cls.read(folder, path.stem) for path in sorted((folder / RECORDS).glob("[!.]*.json")))
        return [ledger for ledger in ledgers if ledger.results()]

    @property
    def path(self) -> Path:
        return self.folder / RECORDS / f"{self.stem}.json"

    @property
    def digests(self) -> list[str]:
        """Of everything that the batch has written here."""
        return sorted({*self.earlier, *self.files.values()})

    def present(self) -> dict[str, str]:
        """The digests of the files as they now are, without those that are gone or that a kill left unreplaced."""
        found = {name: digest_of(self.folder / name) for name in self.files if (self.folder / name).is_file()}
        return {name: now for name, now in found.items() if now == self.files[name] or now not in self.earlier}

    def results(self) -> list[str]:
        return [*self.promoted(), *filter(is_result, self.present())]

    def promoted(self) -> list[str]:
        """The unsupported results that someone has moved or saved among the others, and so vouches for."""
        places = {_usual_place(name): name for name in self.files if name.startswith(f"{UNSUPPORTED}/")}
        found = {place: digest_of(self.folder / place) for place in places if (self.folder / place).is_file()}
        return [place for place, now in found.items() if now == self.files[places[place]] or now not in self.earlier]

    def changed(self) -> list[str]:
        """The files that someone has saved since."""
        return [name for name, digest in self.present().items() if digest != self.files[name]]

    def save(self, path: Path | None = None) -> None:
        record = {name: value for name, value in asdict(self).items() if name not in ("folder", "stem")}
        write_text(json.dumps(record), path or self.path)

    def replace_files(self, sources: Mapping[str, Path], archive: Path) -> None:
        """Put copies of `sources` in place of the case's files. Masks and meshes that are lost so go to `archive`.

        A picture or a landmark file that someone has changed stays. The ledger is put in place before the new files.
        """
        kept = {name: self.files[name] for name in self.changed() if not is_result(name)}
        files = {name: digest_of(source) for name, source in sources.items()} | kept
        # A file in the usual place of an unsupported result would pass for a correction of it.
        names = {*self.files, *files, *map(_usual_place, filter(is_result, files))} - set(kept)
        found = {name: digest_of(self.folder / name) for name in sorted(names) if (self.folder / name).exists()}
        for name, digest in found.items():
            require(
                name in self.files or digest in (files.get(name), *self.digests),
                f"{quoted(self.folder / name)} was edited, or is not from this batch, so it is kept. Move it away, or "
                "choose another folder.",
            )
        lost = [name for name, digest in found.items() if is_result(name) and digest != files.get(name)]
        writers: dict[Path, Writer] = {
            self.folder / name: partial(shutil.copyfile, source) for name, source in sources.items() if name not in kept
        }
        writers[self.path] = replace(self, files=files, earlier=sorted({*self.digests, *found.values()})).save
        write_together(writers | {archive / name: partial(shutil.copyfile, self.folder / name) for name in lost})
        for name in set(lost) - set(files):
            (self.folder / name).unlink()
