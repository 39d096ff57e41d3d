"""Reviewing a batch: its cases worst first, each with a fit to correct, and the decisions on them."""

import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..errors import ShapePriorError, require
from ..fitting.fit import Fit
from ..fitting.from_mask import fit_mask
from ..fitting.state import from_json
from ..geometry.mesh import Mesh
from ..geometry.rasterise import rasterise
from ..geometry.volume import Volume
from ..io.cohort import Case
from ..io.paths import MASK_SUFFIXES, PathLike, quoted, suffix_of
from ..io.prior_file import load_prior, shipped_priors
from ..io.segmentations import read_segmentation
from ..io.volumes import write_volume
from ..prior import Prior
from .batch_case import drafted
from .batch_edits import edited_results
from .batch_inputs import digest_of, places_of, scan_digest
from .batch_ledger import RECORDS, Ledger, file_stem, new_archive, result_name
from .batch_review import ACCEPTED, REJECTED, Roster, fit_name, found_at, with_decision
from .batch_table import NOT_REACHED, TABLE, Outcome, standing_outcome, write_outcomes


class Worklist:
    """A view of a batch's folder, which holds all of the state. It may be used while the batch runs."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder).absolute()
        self._known: dict[str, tuple[object, Outcome]] = {}
        self._prior: tuple[str, Prior] | None = None
        self.roster = self._read_roster()

    @property
    def prior_source(self) -> str:
        places = self.roster.prior
        return places[0] if places[0] in shipped_priors(with_groups=True) else str(found_at(places, self.folder))

    @property
    def prior(self) -> Prior:
        """That of the latest run."""
        if self._prior is None or self._prior[0] != self.roster.key:
            self._prior = self.roster.key, load_prior(self.prior_source)
        return self._prior[1]

    def outcomes(self) -> list[Outcome]:
        """Every case as the folder now holds it, in the cohort's order."""
        self.roster = self._read_roster()
        return [self._outcome(case) for case in self.roster.cases(self.folder)]

    def entries(self) -> list[Outcome]:
        """The cases to review, worst first; then those that the batch has yet to reach; then the reviewed ones."""
        return sorted(
            self.outcomes(),
            key=lambda one: (bool(one.decision), one.error == NOT_REACHED, one.facts.get("quality") or 0.0),
        )

    def fit_of(self, case: Case, volume: Volume) -> Fit | None:
        """The case's fit on its scan, or None if it has no result. A mask that was edited elsewhere is fitted anew."""
        ledger = self._ledger(case)
        if not (results := ledger.results()):
            return None
        require(
            ledger.inputs.scan in ("", scan_digest(case.file("image"))),
            f"The scan of {quoted(case.name)} has changed since it was segmented. Run the batch again.",
        )
        if (mask := self.edited_mask(case, volume)) is None:
            with suppress(ShapePriorError, OSError):  # Another prior may have made it.
                return from_json((self.folder / fit_name(ledger.stem)).read_text("utf-8"), self.prior, volume)
        mask = mask or self._mask(results[0], volume)
        return fit_mask(mask, self.prior, volume, side=ledger.result["facts"]["side"] or case.side)

    def edited_mask(self, case: Case, volume: Volume) -> Volume | None:
        edited = edited_results(self._ledger(case))
        return self._mask(edited[0], volume) if edited else None

    def accept(self, case: Case, corrected: Fit | None = None, painted: Volume | None = None) -> None:
        """Accept the case's mask, or a `corrected` fit in its place, or a mask that was `painted` over that fit.

        Whatever is replaced goes to the folder's archive.
        """
        ledger = self._ledger(case)
        require(corrected or ledger.results(), f"{quoted(case.name)} has no outline to accept. Make one, or reject it.")
        require(corrected or painted is None, "A painted mask needs the fit that it was painted over.")
        side = corrected.side if corrected and not corrected.side_doubtful else None
        require(
            None in (side, case.side) or side == case.side,
            f"{quoted(case.name)} is of the {case.side} side, and this outline is of the {side}.",
        )
        if corrected is not None:
            ledger = self._with_fit(ledger, case, corrected, painted)
        elif not edited_results(ledger):
            ledger = self._among_the_others(ledger)
        with_decision(ledger, ACCEPTED).save()
        if corrected is not None and case.name in (roster := self._read_roster()).errors:
            del roster.errors[case.name]
            roster.save(self.folder)
        self.write_table()

    def reject(self, case: Case) -> None:
        """The case keeps its files, and fills no column that is averaged."""
        with_decision(self._ledger(case), REJECTED).save()
        self.write_table()

    def write_table(self) -> None:
        """Bring the table up to date, unless a batch is running, which does so when it ends."""
        from .batch_folder import BusyError, claimed  # Its lock is a package that Slicer lacks until a batch is run.

        with suppress(BusyError), claimed(self.folder) as drafts:
            write_outcomes(self.outcomes(), self.roster.n_modes, self.folder / TABLE, drafts)

    def _read_roster(self) -> Roster:
        if (roster := Roster.read(self.folder)) is None:
            raise ShapePriorError(f"{quoted(self.folder)} holds no batch to review. Run the batch into it first.")
        return roster

    def _mask(self, name: str, volume: Volume) -> Volume:
        shape = read_segmentation(self.folder / name)
        return rasterise(shape, volume) if isinstance(shape, Mesh) else shape

    def _ledger(self, case: Case) -> Ledger:
        return Ledger.read(self.folder, file_stem(case.name))

    def _outcome(self, case: Case) -> Outcome:
        """Edited masks are slow to measure, so a case is looked at again only if one of its files has changed."""
        ledger, error = self._ledger(case), self.roster.errors.get(case.name)
        paths = [ledger.path, *(self.folder / name for name in (*ledger.files, *ledger.promoted()))]
        stamps = [(stat.st_mtime_ns, stat.st_size) for path in paths if path.exists() for stat in [path.stat()]]
        state = stamps, ledger.result.get("review"), error, self.roster.key
        if self._known.get(case.name, [None])[0] != state:
            self._known[case.name] = state, standing_outcome(case, ledger, self.roster.key, error)
        return replace(self._known[case.name][1], case=case)

    def _with_fit(self, ledger: Ledger, case: Case, fit: Fit, painted: Volume | None) -> Ledger:
        image, suffixes = case.file("image"), [*self.roster.suffixes, *map(suffix_of, ledger.results())]
        inputs = replace(ledger.inputs, name=case.name, subject=case.subject, organ=self.roster.organ, side=case.side)
        inputs = replace(inputs, scan=scan_digest(image), scan_places=places_of(image, self.folder))
        if painted is not None:
            suffixes = [next((suffix for suffix in suffixes if suffix in MASK_SUFFIXES), ".nrrd")]
        with tempfile.TemporaryDirectory(dir=self.folder / RECORDS) as drafts:
            result, names = drafted(fit, ledger.stem, suffixes, Path(drafts), detected=False, apart=False)
            files = {name: Path(drafts) / name for name in names}
            key = self.roster.key if fit.prior is self.prior else ""
            ledger = replace(ledger, key=key, inputs=inputs, result=result | {"corrected": True})
            ledger = self._replacing(ledger, files)
        if painted is not None:
            write_volume(painted, self.folder / names[0])  # Like any other edit of a fit's mask.
        return ledger

    def _among_the_others(self, ledger: Ledger) -> Ledger:
        """An unsupported result that is accepted moves to where the supported ones are."""
        moved = {name: result_name(ledger.stem, suffix_of(name), apart=False) for name in ledger.results()}
        if all(name == place for name, place in moved.items()):
            return ledger
        moments = {moved.get(name, name): value for name, value in ledger.result["moments"].items()}
        files = {moved.get(name, name): self.folder / name for name in ledger.present()}
        return self._replacing(replace(ledger, result=ledger.result | {"moments": moments}), files)

    def _replacing(self, ledger: Ledger, files: dict[str, Path]) -> Ledger:
        promoted = {name: digest_of(self.folder / name) for name in ledger.promoted()}
        replace(ledger, files=ledger.files | promoted).replace_files(files, new_archive(self.folder))
        return Ledger.read(self.folder, ledger.stem)
