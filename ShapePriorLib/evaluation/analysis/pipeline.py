"""From a table to an analysis."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import ShapePriorError, require
from ...geometry.arrays import dot
from ...io.cohort import FILE_COLUMNS, Case
from ...io.paths import PathLike, quoted
from ...io.tables import plain
from ...progress import Progress, part_of, silent
from ...training.review import CaseReview
from ...training.workspace import Workspace
from .columns import SIDE, Column, cells_of
from .design import design_for
from .folder import WORK, check_folder, save_analysis
from .permutation import permutation_test
from .question import Question
from .result import Analysis, Comparison, Member
from .shapes import Shapes, aligned, corresponded, principal_components
from .sources import read_study, with_subjects
from .variables import Variable, covariate, tested_variable


def analyse(
    source: PathLike, question: Question | str, output: PathLike | None = None, progress: Progress = silent
) -> Analysis:
    """Analyse a cohort table or a batch's folder, and write the results to `output` if that is given.

    `question` may be just a column's name. Cases are matched where `joblib.parallel_config` says.
    """
    question = Question(question) if isinstance(question, str) else question
    study = read_study(source)
    cases, remarks = with_subjects(study.cases, question.subject, [question.by, *question.covariates])
    left_out, by_side = dict(study.left_out), plain(question.by) == SIDE
    # Sides may be known only once the shapes are, and are allowed for without asking.
    names = {plain(name): name for name in question.covariates if plain(name) != SIDE}.values()
    covariates = [covariate(Column.of(cases, name)) for name in names]
    tested = None if by_side else tested_variable(column := Column.of(cases, question.by), question)
    for variable in [*covariates, *filter(None, [tested])]:
        gaps = [case.name for case in cases if case.name not in variable.values and case.name not in left_out]
        for name in gaps:
            has = quoted(column.cells[name]) if variable is tested and name in column.cells else "no value"
            left_out[name] = f"It has {has} under {quoted(variable.heading)}."
    kept = [_completed(case, question) for case in cases if case.name not in left_out]

    with _naming(left_out):
        require(kept, "No case can be analysed.")
        if tested is not None:
            design_for(kept, tested, covariates, question.within)  # Refuses before the slow work.
    inputs = [study.table, *(getattr(case, column) for case in cases for column in FILE_COLUMNS)]
    if output is not None:
        check_folder(output, [case.name for case in kept], inputs)
    workspace = Workspace(None if output is None else Path(output) / WORK)
    shapes = corresponded(kept, question.paired, workspace, part_of(progress, 0, 0.9))
    left_out |= shapes.left_out

    progress("Testing", 0.9)
    with _naming(left_out):
        tested = tested or tested_variable(Column.of(shapes.cases, SIDE), question)
        analysis = _tested(shapes, tested, covariates, question)
    rows = {case.name: number for number, case in enumerate(cases)}
    order = np.argsort([rows[case.name] for case in shapes.cases])
    analysis = replace(
        analysis,
        members=[analysis.members[index] for index in order],
        left_out={name: left_out[name] for name in rows if name in left_out},
        remarks=[*remarks, *analysis.remarks],
        aligned=analysis.aligned[order],
        vertices=analysis.vertices[order],
        scores=analysis.scores[order],
    )
    if output is not None:
        progress("Writing", 0.95)
        save_analysis(analysis, output, inputs)
    return analysis


def _completed(case: Case, question: Question) -> Case:
    return replace(case, label=case.label or question.label, space=case.space or question.space)


@contextmanager
def _naming(left_out: dict[str, str]) -> Iterator[None]:
    """Cases that were left out may be why too few remain."""
    try:
        yield
    except ShapePriorError as error:
        if not left_out:
            raise
        name, why = next(iter(left_out.items()))
        raise ShapePriorError(f"{error} Cases left out: {len(left_out)}, such as {quoted(name)}: {why}") from error


def _tested(shapes: Shapes, tested: Variable, covariates: Sequence[Variable], question: Question) -> Analysis:
    design, allowed, remarks = design_for(shapes.cases, tested, covariates, question.within)
    points = aligned(shapes.meshes, question.keep_size)
    scores, spreads_mm = principal_components(points)
    mean = shapes.meshes[0].moved_to(design.mean(points))
    sizes = np.array([mesh.enclosed() for mesh in shapes.meshes])
    surface, size = (
        permutation_test(design, measures, question.n_permutations, np.random.default_rng(question.seed))
        for measures in (dot(points - mean.points, mean.normals), sizes[:, None])
    )
    sizes = sizes / 10**mean.dimension  # Millilitres, or square centimetres.
    comparison = Comparison(
        by=tested.heading,
        groups=list(tested.groups),
        covariates=allowed,
        within=design.within,
        keep_size=question.keep_size,
        n_subjects=design.n_subjects,
        n_permutations=surface.n_permutations,
        is_exact=surface.is_exact,
        seed=question.seed,
        mean_value=float(design.mean(design.values)),
        size_difference=float(design.effect(sizes)),
        size_p=float(size.p[0]),
    )
    return Analysis(
        comparison,
        [_member(*one, tested) for one in zip(shapes.cases, shapes.reviews, sizes.tolist(), strict=True)],
        shapes.left_out,
        [*shapes.remarks, *remarks],
        mean,
        points,
        np.array([review.vertices for review in shapes.reviews]),
        scores,
        spreads_mm,
        design.effect(points),
        surface.t,
        surface.p,
    )


def _member(case: Case, review: CaseReview, size: float, tested: Variable) -> Member:
    """Its group is spelled as the others', so that the scores can be grouped as they were here."""
    value, cells = tested.values[case.name], dict(cells_of(case))
    cells[tested.heading] = tested.groups[int(value)] if tested.groups else f"{value:.15g}"
    cells.pop(SIDE, None)
    files = str(case.segmentation), case.label, str(case.image) if case.image else None
    return Member(
        case.name, case.subject, case.side, value, size, cells, *files, review.is_mirrored, "; ".join(review.notes)
    )
