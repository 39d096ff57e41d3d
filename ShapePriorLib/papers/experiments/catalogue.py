"""The experiments, by name, and the loop that runs one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ...progress import Progress, counted, silent
from .forest import forest_parameters
from .more_landmarks import with_more_landmarks
from .parts import Part
from .probe import Probe, Reading
from .robustness import low_dose_scans, wrong_landmarks
from .shape_models import reconstruction, segmentation
from .summary import Result
from .sweeps import case_counts, click_errors, landmark_counts


@dataclass(frozen=True)
class Experiment:
    """`axis` names the conditions if they have an order. Other methods are compared with the `baseline`."""

    title: str
    readings: Callable[[Probe], Iterator[Reading]]
    axis: str | None = None
    baseline: str = "pca"
    uses_images: bool = False
    adds_landmarks: bool = False


EXPERIMENTS = {
    "reconstruction": Experiment("Reconstruction and specificity", reconstruction, "variance kept"),
    "segmentation": Experiment("Surface error by stage", segmentation, uses_images=True),
    "forest": Experiment("ShapeForest's parameters", forest_parameters, ""),
    "wrong-landmarks": Experiment("Missing and wrong landmarks", wrong_landmarks, baseline="ssc"),
    "low-dose": Experiment("Simulated low-dose CT", low_dose_scans, baseline="ssc", uses_images=True),
    "landmarks": Experiment("Number of landmarks", landmark_counts, "landmarks", adds_landmarks=True),
    "cases": Experiment("Number of training cases", case_counts, "training cases"),
    "clicks": Experiment("Click error", click_errors, uses_images=True),
}


def run_experiment(
    experiment: Experiment,
    cohort: str,
    parts: Sequence[Part],
    most_scans: int | None = None,
    progress: Progress = silent,
) -> list[Result]:
    """Every reading of every held-out case. Only the first `most_scans` scans of each fold are used."""
    parts = [_with_fewer_scans(part, most_scans) for part in parts]
    parts = [with_more_landmarks(part) if experiment.adds_landmarks else part for part in parts]
    probes = (Probe(part, one) for part in parts for one in part.held_out)
    return [
        Result(cohort, probe.specimen.case.name, probe.specimen.case.subject, probe.part.number, *reading)
        for probe in counted(probes, sum(len(part.held_out) for part in parts), "Measuring", progress)
        for reading in experiment.readings(probe)
    ]


def _with_fewer_scans(part: Part, most_scans: int | None) -> Part:
    spare = [one for one in part.held_out if one.image][most_scans:] if most_scans else []
    held_out = [replace(one, image=None) if one in spare else one for one in part.held_out]
    return replace(part, held_out=held_out) if spare else part
