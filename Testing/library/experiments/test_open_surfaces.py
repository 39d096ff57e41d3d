from dataclasses import replace

import numpy as np
import pytest

import ShapePriorLib as sp
from ShapePriorLib.cli.main import main
from ShapePriorLib.geometry.mesh import Mesh
from ShapePriorLib.geometry.nearest import distances
from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.geometry.tangles import folded_cells
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.io.meshes import read_mesh
from ShapePriorLib.io.protocols import read_protocol
from ShapePriorLib.papers.datasets.families import AORTIC_ROOT, FAMILIES, OUTFLOW_TRACT
from ShapePriorLib.papers.datasets.synthetic import write_synthetic
from ShapePriorLib.papers.datasets.tubes import random_tube
from ShapePriorLib.training.cohort.specimens import open_cohort
from ShapePriorLib.training.correspondence.corresponded import correspond, share_vertices
from ShapePriorLib.training.learn import Settings, learn_prior


@pytest.fixture(scope="module", params=[True, False], ids=["corresponded", "own meshes"])
def roots(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("roots")
    table = write_synthetic(AORTIC_ROOT, folder, 13, 1, corresponded=request.param)
    cohort = open_cohort(read_cohort(table), read_protocol(folder / "protocol.json"))
    unseen, *others = cohort.specimens
    cases = correspond(others, np.random.default_rng(0), None if request.param else 400)
    return unseen, cases, learn_prior(cases, cohort.protocol, Settings())


def test_the_families_have_the_papers_sizes():
    assert [(family.n_cases, len(family.landmarks)) for family in FAMILIES.values()] == [(633, 13), (283, 7)]


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_the_cusps_run_right_left_noncoronary_anticlockwise_as_seen_from_the_aorta(family):
    tube = random_tube(next(iter(family.types.values()))[1], np.random.default_rng(0))
    right, left, other = (tube.at(*family.landmarks[f"{cusp}_hinge"][1:]) for cusp in ("right", "left", "noncoronary"))
    assert np.cross(left - right, other - right)[2] > 0


def test_matched_meshes_keep_both_openings_and_reach_their_rims(roots):
    for case in roots[1]:
        surface, mesh = case.specimen.surface, case.mesh
        assert len(set(mesh.topology.rim_loops)) == 2
        assert not folded_cells(mesh).any()
        assert distances(mesh, surface.points).mean() < 0.15
        assert (
            distances(Mesh.from_cells(surface.points, surface.topology.rim), mesh.points[mesh.topology.rim[:, 0]]).max()
            < 0.7
        )


def test_landmarks_in_the_lumen_are_learned_to_be_off_the_surface(roots):
    expected = [outward == 1 for *_, outward in AORTIC_ROOT.landmarks.values()]
    assert roots[2].atlas.click_model.on_surface.tolist() == expected


@pytest.mark.parametrize("method", ["shapeforest", "ssc"])
def test_a_root_is_refined_and_saved_as_an_open_mesh_and_a_capped_mask(roots, method, tmp_path):
    unseen, _, prior = roots
    scan, clicks = sp.read_volume(unseen.case.image), sp.read_landmarks(unseen.case.clicks)
    start, fit = (sp.segment(scan, clicks, prior, method, refine=refine) for refine in (False, True))
    before, after = (distances(one.mesh, unseen.surface.points).mean() for one in (start, fit))
    assert after < min(0.7 * before, 0.5)
    assert not fit.outliers

    fit.save(tmp_path / "root.stl")
    fit.save(tmp_path / "root.nii.gz")
    mask = sp.read_volume(tmp_path / "root.nii.gz")
    assert len(set(read_mesh(tmp_path / "root.stl").topology.rim_loops)) == 2
    assert overlap(unseen.surface, mask).dice > 0.9
    assert mask.array.sum() * mask.spacing_mm.prod() / 1000 == pytest.approx(fit.size().value, rel=0.02)


def test_refinement_moves_the_rims_onto_the_wall_but_not_along_the_vessel(roots):
    unseen, _, prior = roots
    scan, clicks = sp.read_volume(unseen.case.image), sp.read_landmarks(unseen.case.clicks)
    start, fit = (sp.segment(scan, clicks, prior, refine=refine) for refine in (False, True))
    assert fit.verdict.supported and not fit.verdict.regions
    topology = start.mesh.topology
    for loop in range(2):
        before, after = (one.mesh.points[topology.rim[topology.rim_loops == loop, 0]] for one in (start, fit))
        along = np.linalg.svd(before - before.mean(axis=0))[2][2]
        assert np.abs((after - before) @ along).mean() < 0.4
        assert distances(unseen.surface, after).mean() < 1


def remeshed(specimen, number, mesh_of):
    """The specimen as an outflow tract in the pose that it was generated in."""
    rng = np.random.default_rng(number)
    tube = random_tube(OUTFLOW_TRACT.types["straight"][1], rng)
    landmarks = tube.at(*np.array([place[1:] for place in OUTFLOW_TRACT.landmarks.values()]).T)
    return replace(specimen, surface=mesh_of(tube, rng), landmarks=landmarks, clicks=None)


@pytest.mark.parametrize("twisted", [False, True])
def test_equal_cells_count_as_correspondence_only_if_the_rings_start_alike(roots, twisted):
    def mesh_of(tube, rng):
        return tube.mesh(24, np.linspace(0, 1, 8), twisted * rng.random())

    assert (share_vertices([remeshed(roots[0], number, mesh_of) for number in range(10)]) is None) == twisted


def test_meshes_with_ragged_ends_are_matched(roots):
    def mesh_of(tube, rng):
        mesh = tube.mesh(rng.integers(50, 70), np.linspace(-0.3, 1.3, 36), rng.random())
        heights = mesh.points[mesh.cells].mean(axis=1) @ np.r_[rng.normal(0, 0.1, 2), 1]
        return mesh.subset((heights > 0) & (heights < tube.height_mm))

    for case in correspond([remeshed(roots[0], n, mesh_of) for n in range(5)], np.random.default_rng(0), 300):
        assert distances(case.mesh, case.specimen.surface.points).mean() < 0.2
        assert not folded_cells(case.mesh).any()


def test_the_command_writes_the_same_cohort_again_and_never_over_another(tmp_path, capsys):
    for folder in "ab":
        assert (
            main(["dataset", "synthetic-outflow-tract", "--cases=3", "--images=0", "-o", str(tmp_path / folder)]) == 0
        )
    first, second = (read_cohort(tmp_path / folder / "cohort.csv") for folder in "ab")
    assert all(case.name.startswith("synthetic") for case in first)
    assert [case.clicks.read_bytes() for case in first] == [case.clicks.read_bytes() for case in second]
    assert main(["dataset", "synthetic-aortic-root", "-o", str(tmp_path / "a")]) == 1
    assert "holds a cohort already" in capsys.readouterr().err
