"""`shapeprior demo`: both hippocampi of a whole brain from landmarks, and its deep structures from none."""

import argparse
import filecmp
import shutil
from functools import partial
from pathlib import Path

from ..errors import require
from .options import Commands, add_command
from .segment import describe
from .segment_parts import describe_parts


def add_parser(commands: Commands) -> argparse.ArgumentParser:
    parser = add_command(
        commands, "demo", "Segment the hippocampi and deep structures of a brain that comes with the package."
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default="shapeprior-demo",
        metavar="DIR",
        help="where to write (default: %(default)s)",
    )
    return parser


def run(arguments: argparse.Namespace) -> None:
    from .. import demo
    from ..evaluation.overlay import save_overlay
    from ..fitting.segment import segment
    from ..io.atomic import Writer, write_together
    from ..io.outputs import check_outputs
    from ..io.paths import quoted
    from ..io.prior_file import load_prior
    from ..parts.segment import segmenting
    from ..prior import SIDES
    from ..steps import finish

    folder = arguments.output
    scan, overlay = folder / "t1.nii.gz", folder / "overlay.png"
    copies = {scan: demo.DEMO_IMAGE, folder / "t1.COPYING.txt": demo.DEMO_COPYRIGHT}
    copies |= {folder / f"{side}.mrk.json": demo.DEMO_LANDMARKS[side] for side in SIDES}
    results = {folder / f"{side}-hippocampus{suffix}": side for side in SIDES for suffix in (".nii.gz", ".vtp")}
    parts, parts_overlay = folder / "subcortical.seg.nrrd", folder / "subcortical.png"
    paths = [*copies, *results, overlay, parts, parts_overlay]
    check_outputs(paths, list(copies.values()))
    for path in filter(Path.exists, paths):
        # Names such as t1.nii.gz are common, so only an earlier demo's files are replaced.
        is_ours = filecmp.cmp(path, copies[path], shallow=False) if path in copies else scan.exists()
        require(is_ours, f"The demo would overwrite {quoted(path)}, which is not its own. Give another folder with -o.")

    volume, prior = demo.demo_volume(), load_prior(demo.DEMO_PRIOR)
    fits = {side: segment(volume, demo.demo_landmarks(side), prior) for side in SIDES}
    writers: dict[Path, Writer] = {path: fits[side].save for path, side in results.items()}
    writers[overlay] = partial(save_overlay, list(fits.values()))
    group = finish(segmenting(volume, None, demo.demo_group()))
    writers |= {parts: group.save, parts_overlay: partial(save_overlay, [group])}
    # The last file is put in place first, and the scan is what marks a folder as the demo's.
    writers |= {path: partial(shutil.copyfile, source) for path, source in reversed(copies.items())}
    write_together(writers)

    print("The ICBM152 T1 template, which is symmetric, with six model-labelled landmarks on each side.")
    for fit in fits.values():
        print(describe(fit))
    print("The same scan with no landmarks at all.", describe_parts(group), sep="\n")
    print(f"Wrote the scan, landmarks, masks and meshes to {folder}. Look at {overlay} and {parts_overlay} first.")
