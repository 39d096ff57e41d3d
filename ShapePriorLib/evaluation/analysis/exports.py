"""The files of an analysis."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ...geometry.mesh import Mesh
from ...io.atomic import Writer, write_text
from ...io.meshes import write_mesh
from ...io.space import swap_points
from ...io.tables import write_table
from ..batch_ledger import file_stem
from ..report.analysis_page import analysis_html
from .record import RECORD, write_analysis
from .result import Analysis

REPORT, SCORES, DIFFERENCE, MODES, LEFT_OUT = "report.html", "scores.csv", "difference.vtp", "modes.csv", "left-out.csv"
MEANS = ("mean-first.vtp", "mean-second.vtp")


def file_names(cases: Sequence[str]) -> list[str]:
    """The paths within its folder of all that an analysis of these cases writes, the record first."""
    return [RECORD, REPORT, SCORES, DIFFERENCE, MODES, LEFT_OUT, *MEANS, *(n for c in cases for n in _case_files(c))]


def writers(analysis: Analysis) -> dict[str, Writer]:
    """For each of the `file_names`."""
    arrays = {"difference_mm": analysis.difference_mm, "p_corrected": analysis.p_corrected, "t": analysis.t}
    modes = [
        {"mode": number, "sd_mm": round(spread_mm, 6), "variance_share": round(share, 6)}
        for number, (spread_mm, share) in enumerate(
            zip(analysis.spreads_mm.tolist(), analysis.variance_shares.tolist(), strict=True), 1
        )
    ]
    left_out = [{"case": name, "reason": why} for name, why in analysis.left_out.items()]
    files: dict[str, Writer] = {
        RECORD: partial(write_analysis, analysis),
        REPORT: partial(write_text, analysis_html(analysis)),
        SCORES: partial(write_table, _score_rows(analysis)),
        DIFFERENCE: partial(write_mesh, analysis.mean_mesh(), point_data=arrays),
        MODES: partial(write_table, modes),
        LEFT_OUT: partial(write_table, left_out) if left_out else partial(write_text, "case,reason\r\n"),
    }
    files |= {name: partial(write_mesh, analysis.mean_mesh(share)) for share, name in enumerate(MEANS)}
    for index, member in enumerate(analysis.members):
        mesh, local, world = _case_files(member.name)
        files[mesh] = partial(write_mesh, analysis.case_mesh(index))
        files[local] = partial(_write_particles, analysis.case_mesh(index))
        files[world] = partial(_write_particles, analysis.aligned_mesh(index))
    return files


def _case_files(name: str) -> tuple[str, str, str]:
    stem = file_stem(name)
    return f"corresponded/{stem}.vtp", f"particles/{stem}_local.particles", f"particles/{stem}_world.particles"


def _write_particles(mesh: Mesh, path: Path) -> None:
    """ShapeWorks works in ITK's physical space, which is LPS. It drops a last line that has no line ending."""
    write_text("".join(f"{x:.5f} {y:.5f} {z:.5f}\n" for x, y, z in swap_points(mesh.points).tolist()), path)


def _score_rows(analysis: Analysis) -> list[dict[str, object]]:
    size = "volume_mL" if analysis.mean.dimension == 3 else "area_cm2"
    headings = list(dict.fromkeys(heading for member in analysis.members for heading in member.cells))
    has_sides, rows = any(member.side for member in analysis.members), []
    for member, scores in zip(analysis.members, analysis.scores.round(5).tolist(), strict=True):
        row: dict[str, object] = {"case": member.name, "subject": member.subject}
        row |= {"side": member.side} if has_sides else {}
        measured = {size: float(f"{member.size:.6g}")} | {f"mode_{n}": score for n, score in enumerate(scores, 1)}
        taken = {heading.casefold() for heading in [*row, *measured]}
        for heading in headings:
            cell = member.cells.get(heading)
            while heading.casefold() in taken:
                heading = f"cohort_{heading}"
            taken.add(heading.casefold())
            row[heading] = cell
        rows.append(row | measured)
    return rows
