"""`shapeprior segment`: one scan."""

import argparse
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import require
from .options import Commands, add_command, add_fitting_options
from .segment_parts import describe_parts, fit_parts

if TYPE_CHECKING:
    from ..fitting.fit import Fit
    from ..geometry.volume import Volume
    from ..parts.fit import GroupFit
    from ..prior import Prior


def add_parser(commands: Commands) -> argparse.ArgumentParser:
    parser = add_command(commands, "segment", "Segment one scan from landmarks, one click, a mask, or nothing.")
    parser.add_argument("image", type=Path, metavar="IMAGE", help="NIfTI, NRRD, MetaImage, DICOM or a picture")
    source = parser.add_mutually_exclusive_group(required=True)
    landmarks = source.add_argument(
        "landmarks", type=Path, nargs="?", metavar="LANDMARKS", help=".mrk.json, .fcsv or .csv; or give --detect"
    )
    # It stays optional, but argparse no longer takes it for absent when an option follows IMAGE.
    landmarks.nargs = None
    source.add_argument("--detect", action="store_true", help="find the landmarks in the scan")
    source.add_argument(
        "--at", type=float, nargs=3, metavar=("R", "A", "S"), help="one point inside the organ, in RAS mm"
    )
    source.add_argument("--from-mask", type=Path, metavar="MASK", help="start from this segmentation, and repair it")
    parser.add_argument("--label", help="the values or the segment of --from-mask that are the organ")
    add_fitting_options(parser)
    parser.add_argument(
        "--absent", action="append", default=[], metavar="PART", help="a part to leave out, of a prior of several"
    )
    parser.add_argument("--corrections", type=Path, metavar="FILE", help="points that the surface must pass through")
    parser.add_argument("--inside", type=Path, metavar="FILE", help="points that must be inside the organ")
    parser.add_argument("--outside", type=Path, metavar="FILE", help="points that must be outside it")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        action="append",
        required=True,
        help="a mask (.nii.gz, .nrrd, .mha, .seg.nrrd) or a mesh (.vtp, .stl, .ply, .obj); may be given several times",
    )
    parser.add_argument("--overlay", type=Path, metavar="FILE.png", help="also draw the outline on the scan")
    parser.add_argument("--save-landmarks", type=Path, metavar="FILE.mrk.json", help="also save the landmarks used")
    parser.add_argument(
        "--allow-unsupported",
        action="store_true",
        help="write the fit even if it is not supported or its side is in doubt",
    )
    return parser


def run(arguments: argparse.Namespace) -> None:
    from ..fitting.correct import revise
    from ..fitting.saving import refusal
    from ..io.atomic import Writer, write_together
    from ..io.group_file import load_prior
    from ..io.landmarks import read_landmarks, write_landmarks
    from ..io.volumes import read_volume
    from ..parts import saving
    from ..parts.api import check_options
    from ..parts.correct import revise_parts
    from ..parts.prior import GroupPrior

    _check_names(arguments)
    prior = load_prior(arguments.prior)
    points = [
        read_landmarks(path) if path else {} for path in (arguments.corrections, arguments.inside, arguments.outside)
    ]
    landmarks = read_landmarks(arguments.landmarks) if arguments.landmarks else {}
    check_options(prior, arguments.side, arguments.absent)
    volume = read_volume(arguments.image)
    fit: Fit | GroupFit
    if isinstance(prior, GroupPrior):
        fit = revise_parts(fit_parts(arguments, volume, landmarks, prior), *points)
        why_not, used = (
            saving.refusal(fit.verdict, "give --allow-unsupported"),
            fit.landmarks or fit.predicted_landmarks,
        )
        description = describe_parts(fit, landmarks)
    else:
        fit = revise(_fit(arguments, volume, landmarks, prior), *points)
        why_not, used = refusal(fit, "give --side", "give --allow-unsupported"), fit.landmarks
        description = describe(fit, landmarks)

    why_not = "" if arguments.allow_unsupported else why_not
    # The overlay and the landmarks of a refused fit are still written, because they show what went wrong.
    results = [] if why_not else arguments.output
    writers: dict[Path, Writer] = dict.fromkeys(results, partial(fit.save, allow_unsupported=True))
    if arguments.overlay:
        from ..evaluation.overlay import save_overlay

        writers[arguments.overlay] = partial(save_overlay, [fit])
    if arguments.save_landmarks:
        writers[arguments.save_landmarks] = partial(write_landmarks, used)
    write_together(writers)
    print(description)
    if writers:
        print("Wrote", ", ".join(map(str, writers)))
    require(not why_not, "".join(filter(str.isprintable, why_not)))


def _fit(arguments: argparse.Namespace, volume: "Volume", landmarks: dict[str, Any], prior: "Prior") -> "Fit":
    from ..fitting.segment import segment

    if arguments.from_mask:
        from ..fitting.from_mask import fit_mask
        from ..geometry.mesh import Mesh
        from ..geometry.rasterise import rasterise
        from ..io.segmentations import read_segmentation

        given = read_segmentation(arguments.from_mask, arguments.label)
        mask = rasterise(given, volume) if isinstance(given, Mesh) else given
        fit = fit_mask(mask, prior, volume if arguments.refine else None, arguments.method, arguments.side)
        return fit if arguments.refine else replace(fit, volume=volume)
    if arguments.detect or arguments.at:
        from ..fitting.detect import detect_landmarks

        landmarks = detect_landmarks(volume, prior, arguments.side, arguments.at)
    return segment(
        volume,
        landmarks,
        prior,
        arguments.method,
        arguments.refine,
        arguments.side,
        image_weight=arguments.image_weight,
    )


def describe(fit: "Fit", given: Collection[str] = ()) -> str:
    """The size, and all that a user should know before believing it. `given` are the labels of the user's points."""
    from ..fitting.methods import METHODS
    from ..fitting.naming import simplified
    from ..fitting.saving import name_of
    from ..io.paths import listed

    names = fit.prior.protocol.landmark_names
    missing = [name for name in names if name not in fit.landmarks]
    ignored = [label for label in given if simplified(label) not in map(simplified, names)]
    by_place = fit.prior.is_general or len(ignored) < len(given)
    facts = {
        "Method": METHODS[fit.method].label + ("" if fit.finished else ", from the landmarks alone"),
        "Side": "in doubt: left and right fit nearly as well" if fit.side_doubtful else fit.side,
        "Landmarks": f"{len(fit.landmarks)} of {len(names)}" + (f" (without {', '.join(missing)})" if missing else ""),
        "Ignored" if len(given) > len(fit.landmarks) else "By place" if by_place else "In order": listed(ignored),
        "Misplaced": ", ".join(fit.outliers) or "none",
        "Verdict": str(fit.verdict),
    }
    lines = [f"{name_of(fit)}: {fit.size()}", *(f"  {key + ':':11}{text}" for key, text in facts.items() if text)]
    # Names come from the prior's file, and must not steer the terminal.
    return "\n".join("".join(filter(str.isprintable, line)) for line in lines)


def _check_names(arguments: argparse.Namespace) -> None:
    from ..fitting.methods import method_named
    from ..io.outputs import check_outputs, result_suffix
    from ..io.paths import require_suffix
    from ..io.prior_file import prior_path

    if arguments.method is not None:
        method_named(arguments.method)
    for path in arguments.output:
        result_suffix(path)
    if arguments.overlay:
        require_suffix(arguments.overlay, (".png",), "save an overlay as")
    if arguments.save_landmarks:
        require_suffix(arguments.save_landmarks, (".mrk.json", ".json"), "write landmarks to")
    outputs = [path for path in (*arguments.output, arguments.overlay, arguments.save_landmarks) if path]
    require(
        arguments.from_mask or not arguments.label, "--label chooses from the labels of --from-mask. Give that too."
    )
    points = arguments.landmarks, arguments.corrections, arguments.inside, arguments.outside
    check_outputs(outputs, [arguments.image, arguments.from_mask, *points, prior_path(arguments.prior)])
