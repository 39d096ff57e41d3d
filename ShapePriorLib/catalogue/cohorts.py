"""The cases that each shipped prior learns from."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import require
from ..io.cohort import Case, read_cohort
from ..io.paths import quoted, stem_of
from ..prior import SIDES

# A structure's labels in `brain_labels` and in `head_t1`, left then right.
BRAIN_LABELS = {
    "thalamus": (("16", "17"), ("60", "59")),
    "caudate": (("9", "10"), ("37", "36")),
    "putamen": (("11", "12"), ("58", "57")),
    "pallidum": (("13", "14"), ("56", "55")),
    "amygdala": (("22", "23"), ("32", "31")),
    "accumbens": (("7", "8"), ("30", "23")),
    "lateral-ventricle": (("1", "2"), ("52", "51")),
    "brainstem": (("15", "15"), ("35", "35")),
    "cerebellum": (None, ("39,41", "38,40")),
}
_TABLES = {"hippocampus": "hippocampus", "left-ventricle": "cardiac_mr", "fetal-head": "fetal_head"}
_MASKS = {"spleen": ("spleen", None), "prostate": ("prostate", "1,2"), "left-atrium": ("left_atrium", None)}
_T2 = "The abdomens are T2 MRI with 7.7 mm slices (CHAOS)."
_T1 = "The brains are T1 MRI (MICCAI 2012); the network that labelled its training scans may descend from them."
_SLICES = "It has seen other subjects of these cohorts."
# What a prior is measured on, where that is not its own cohort: a table, what it holds, and a remark.
MEASURED = {
    "any": [(f"abdomen_mr/{organ}", organ, _T2) for organ in ("kidney", "spleen", "liver")]
    + [(f"brain_t1/{organ}", organ, _T1) for organ in ("thalamus", "caudate", "putamen")],
    "any-2d": [("cardiac_mr/cohort", "left ventricle", _SLICES), ("fetal_head/cohort", "fetal head", _SLICES)],
    "spleen": [("abdomen_mr/spleen", "spleen", _T2)],
    "lateral-ventricle": [("brain_t1/thalamus", "lateral ventricle", _T1)],
} | {organ: [(f"brain_t1/{organ}", organ, _T1)] for organ in list(BRAIN_LABELS)[:6]}


@dataclass(frozen=True)
class Sources:
    """The folder of public cohorts, and one that holds `lung-left` and `lung-right` with the Montgomery radiographs."""

    data: Path
    lungs: Path

    def cases(self, name: str) -> list[Case]:
        if name in _TABLES:
            return read_cohort(self.data / _TABLES[name] / "cohort.csv")
        if name in _MASKS:
            folder, label = _MASKS[name]
            return [_case(path, number, label) for number, path in enumerate(self._masks(folder))]
        if name.startswith("lung"):
            return read_cohort(self.lungs / name / "cohort.csv")
        return self._livers() if name == "liver" else self._brains(name)

    def measured(self, name: str) -> list[tuple[str, list[Case]]]:
        """Cases that the prior has not learned from, under what they show."""
        found = []
        for table, label, _ in MEASURED.get(name, ()):
            cases = [case for case in read_cohort(self.data / f"{table}.csv") if case.fold or name != "any-2d"]
            if name == "lateral-ventricle":
                labels = dict(zip(SIDES, BRAIN_LABELS[name][1], strict=True))
                cases = [replace(case, label=labels[case.side or ""], landmarks=None, clicks=None) for case in cases]
            found.append((label, cases))
        return found

    def _masks(self, folder: str) -> list[Path]:
        paths = sorted((self.data / folder / "labels").glob("*.nii.gz"))
        require(paths, f"{quoted(self.data)} has no masks in {folder}/labels. Give the folder of the public cohorts.")
        return paths

    def _livers(self) -> list[Case]:
        """Where a case has both, its clean scan takes the place of the one that went through JPEG."""
        clean = {case.name: case.image for case in read_cohort(self.data / "liver_ct" / "cohort.csv")}
        cases = read_cohort(self.data / "liver" / "cohort.csv")
        return [replace(case, image=clean.get(case.name, case.image)) for case in cases]

    def _brains(self, name: str) -> list[Case]:
        """One side of each manual label map, and both sides of each head."""
        manual, heads = BRAIN_LABELS[name]
        paths = enumerate(self._masks("brain_labels"))
        cases = [_case(path, number, manual[number % 2], SIDES[number % 2]) for number, path in paths] if manual else []
        for number, path in enumerate(self._masks("head_t1")):
            image = path.parents[1] / "images" / path.name
            cases += [replace(_case(path, number, *pair), image=image) for pair in zip(heads, SIDES, strict=True)]
        return cases


def _case(path: Path, number: int, label: str | None, side: str | None = None) -> Case:
    subject = stem_of(path)
    return Case(f"{subject} {side or ''}".strip(), subject, path, fold=number % 3, side=side, label=label)
