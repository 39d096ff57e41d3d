"""`shapeprior train` with default settings, its cross-validation included."""

from dataclasses import replace

from timing import command, within

from ShapePriorLib.io.cohort import read_cohort, write_cohort


def run(options, folder):
    table = options.data / "hippocampus" / "cohort.csv"
    bare = [replace(case, landmarks=None, clicks=None, fold=None) for case in read_cohort(table)[-30:]]
    write_cohort(bare, folder / "thirty.csv")
    for cohort, cases, budget in (
        (folder / "thirty.csv", "30 hippocampi, no landmarks", 120),
        (table, "207 hippocampi", 300),
    ):
        seconds, peak = command("train", cohort, "-o", folder / f"{cohort.stem}.shapeprior")
        yield within(f"`shapeprior train`, {cases}", seconds, budget, f", {peak / 1e9:.2f} GB")
