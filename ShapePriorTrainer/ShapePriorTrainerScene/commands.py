"""The commands that segment a cohort and analyse it."""

import sys
from collections.abc import Sequence
from pathlib import Path

from ShapePriorLib.errors import require
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.io.prior_file import load_prior

from .study import full_path

# Slicer's Python cannot start a pool of processes on macOS.
_JOBS = ["--threads", "--jobs=1"] * (sys.platform == "darwin")


def beside(source: str, ending: str) -> str:
    """A folder to suggest for what is made of a folder or a table."""
    path = Path(source.strip().strip('"'))
    return str(path.with_name(f"{path.name if path.is_dir() else path.stem} {ending}")) if path.name else ""


def batch_arguments(cohort: str, source: str, output: str) -> list[str]:
    """Without landmark files the organ is searched for, and on both sides if it is paired."""
    from ShapePriorLib.evaluation.batch_cohort import cases_in  # Brings SimpleITK, slow to import.

    cohort, output, prior = full_path(cohort), full_path(output), load_prior(source)
    require(cohort and output, "Choose a folder of scans or a cohort table, and a folder for the results.")
    cases = cases_in(cohort, prior.dimension)[0] if Path(cohort).is_dir() else read_cohort(cohort, required=("image",))
    detect = not any(case.clicks or case.landmarks for case in cases)
    options = ["--detect"] * detect + ["--side=both"] * (detect and prior.protocol.paired)
    return ["batch", cohort, f"--prior={source}", f"--output={output}", *options, *_JOBS, "--json"]


def analysis_arguments(
    source: str, output: str, by: str, covariates: Sequence[str], options: Sequence[str]
) -> list[str]:
    source, output = full_path(source), full_path(output)
    require(source and output and by, "Choose the cases, a column to compare them by, and a folder for the results.")
    allowed = [f"--covariates={name}" for name in covariates]
    return ["analyse", source, f"--by={by}", f"--output={output}", *allowed, *options, *_JOBS, "--json"]


def columns_of(source: str) -> list[str]:
    """What the cases of a table or a batch can be compared by."""
    from ShapePriorLib.evaluation.analysis.sources import read_study

    return read_study(full_path(source)).headings if source.strip() else []
