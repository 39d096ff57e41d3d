"""`shapeprior add`: teach a prior one more case."""

import argparse
from dataclasses import replace
from pathlib import Path

from ..errors import ShapePriorError, require
from .options import PRIOR_HELP, Commands, add_command, add_json_option
from .progress import progress_bar


def add_parser(commands: Commands) -> argparse.ArgumentParser:
    parser = add_command(commands, "add", "Teach a prior one more case. Start from 'any', or adapt a shipped prior.")
    parser.add_argument("prior", metavar="PRIOR", help=PRIOR_HELP)
    parser.add_argument("image", nargs="?", metavar="IMAGE", help="the scan")
    parser.add_argument("segmentation", nargs="?", metavar="SEGMENTATION", help="a labelmap, a .seg.nrrd or a mesh")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="NEW.shapeprior", help="may be PRIOR")
    parser.add_argument("--take-back", action="store_true", help="remove the last case that was added, and add none")

    case = parser.add_argument_group("the case").add_argument
    case("--label", help="the organ, if there are several: values such as 2 or 1,2, or a segment's name")
    case("--side", type=str.lower, choices=("left", "right"), help="its side; with 'any', this makes a paired prior")
    case("--landmarks", metavar="FILE", help="the prior's landmarks on it (default: found from the segmentation)")
    case("--space", type=str.upper, choices=("RAS", "LPS"), help="of a mesh whose file does not say")
    case("--same-subject", action="store_true", help="the prior has a case of this person already")

    anatomy = parser.add_argument_group("the prior").add_argument
    anatomy("--name", help="what the prior and its segments are called (default: as before)")
    anatomy("--modality", help="the kind of scan, such as 'T2-weighted MRI'")
    anatomy("--terminology", metavar="SCHEME:VALUE:MEANING", help="the organ's code, such as SCT:64033007:Kidney")
    anatomy("--effort", type=float, default=1.0, help="scales the time spent on the scan (default: 1)")
    add_json_option(parser)
    return parser


def run(arguments: argparse.Namespace) -> None:
    from ..io.outputs import check_output
    from ..io.paths import quoted, require_suffix
    from ..io.prior_file import SUFFIX, load_prior, prior_path, save_prior, shipped_priors
    from ..io.protocols import parse_code
    from ..training.growing.adding import add_case, take_back

    output, files = arguments.output, (arguments.image, arguments.segmentation)
    require(
        not any(files) if arguments.take_back else all(files),
        "Give a scan and its segmentation to add a case, or --take-back alone to remove the last one.",
    )
    require_suffix(output, (SUFFIX,), "write a prior to")
    check_output(output, [*files, *map(prior_path, shipped_priors(with_groups=True))])
    prior, code = load_prior(arguments.prior), arguments.terminology and parse_code(arguments.terminology)
    if arguments.take_back:
        save_prior(take_back(prior), output)
        print(f"Took back the last case. Saved {quoted(output)}.")
        return
    # Repeating the first command would otherwise put a prior of one case in the place of all the work since.
    if output.exists() and not output.samefile(prior_path(arguments.prior)):
        n_known = len(growth.predictions) if (growth := prior.growth) else 0
        require(
            _n_additions(output) <= n_known + 1,
            f"{quoted(output)} has more added cases than the new prior would. Add to it, or choose another name.",
        )
    options = {name: getattr(arguments, name) for name in ("label", "side", "landmarks", "space", "same_subject")}
    with progress_bar(arguments.json) as progress:
        grown = add_case(prior, *files, **options, effort=arguments.effort, progress=progress)
    name, modality = (" ".join((text or "").split()) for text in (arguments.name, arguments.modality))
    protocol = replace(grown.protocol, terminology=code or grown.protocol.terminology)
    protocol = replace(protocol, name=name or protocol.name, modality=modality or protocol.modality)
    save_prior(replace(grown, protocol=protocol), output)
    assert grown.growth is not None
    print(f"Before learning it, the prior segmented this case at Dice {grown.growth.predictions[-1]:.3f}.")
    count, landmarks = grown.card.n_cases, ", ".join(protocol.landmark_names)
    print(f"Saved {quoted(output)}: {count} {'case' if count == 1 else 'cases'}, with the landmarks {landmarks}.")


def _n_additions(path: Path) -> int:
    from ..io.prior_file import load_prior

    try:
        growth = load_prior(path).growth
    except ShapePriorError:
        return 0
    return len(growth.predictions) if growth else 0
