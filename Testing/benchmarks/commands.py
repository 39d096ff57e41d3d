"""The command line, from start to exit."""

from dataclasses import replace

from scans import large_ct
from timing import command, within

from ShapePriorLib.io.cohort import read_cohort, write_cohort
from ShapePriorLib.io.landmarks import write_landmarks
from ShapePriorLib.io.volumes import write_volume


def run(options, folder):
    def seconds(*arguments):
        return command(*arguments)[0]

    yield within("`shapeprior --help`", sorted(seconds("--help") for _ in range(5))[2], 0.3)
    yield within("`shapeprior demo`", seconds("demo", "-o", folder / "demo"))
    cases = read_cohort(options.data / "hippocampus" / "cohort.csv")
    small = ("segment", cases[-1].image, cases[-1].clicks, "--prior", "hippocampus", "-o", folder / "small.nii.gz")
    yield within("`shapeprior segment`, a hippocampus crop", seconds(*small))
    volume, clicks = large_ct(options.data)
    write_volume(volume, folder / "ct.nii")
    write_landmarks(clicks, folder / "ct.mrk.json")
    for how, source in (("from clicks", folder / "ct.mrk.json"), ("with `--detect`", "--detect")):
        large = ("segment", folder / "ct.nii", source, "--prior", "liver", "-o", folder / "liver.nii.gz")
        yield within(f"`shapeprior segment`, a 512 × 512 × 600 CT, {how}", seconds(*large))
    write_cohort([replace(case, landmarks=case.clicks) for case in cases], folder / "batch.csv")
    batch = ("batch", folder / "batch.csv", "--prior", "hippocampus", "-o", folder / "batch")
    yield within(f"`shapeprior batch`, {len(cases)} hippocampi with overlays", seconds(*batch))
    yield within("`shapeprior inspect liver`", seconds("inspect", "liver", "-o", folder / "liver.html"))
