"""Cohorts that would teach the wrong thing are read rightly or refused."""

from dataclasses import replace

import numpy as np
import pytest
from phantoms import ball, phantom

import ShapePriorLib as sp
from ShapePriorLib.cli.main import main
from ShapePriorLib.fitting.naming import match_landmarks
from ShapePriorLib.geometry.frame import Frame
from ShapePriorLib.geometry.nearest import distances
from ShapePriorLib.geometry.remesh import clusters
from ShapePriorLib.io.cohort import Case, read_cohort, write_cohort
from ShapePriorLib.io.landmarks import write_landmarks
from ShapePriorLib.io.meshes import stated_space, write_mesh
from ShapePriorLib.io.volumes import write_volume
from ShapePriorLib.prior import Code, Protocol
from ShapePriorLib.training.cohort.side_names import sides_from_names
from ShapePriorLib.training.cohort.specimens import open_cohort
from ShapePriorLib.training.cohort.surface import surface_of_mask, surface_of_mesh
from ShapePriorLib.training.learn import Settings
from ShapePriorLib.training.pipeline import check_cases

RAS, BEAN = Frame(np.eye(3), np.zeros(3)), Protocol("bean")
FIVE = [phantom(seed) for seed in range(5)]


def unmarked(folder, signs=(1, 1, 1)):
    """The phantoms as OBJ files that say nothing of their space."""
    for number, one in enumerate(FIVE):
        lines = [f"v {x} {y} {z}" for x, y, z in one.mesh.points * signs]
        (folder / f"{number}.obj").write_text("\n".join(lines + [f"f {a} {b} {c}" for a, b, c in one.mesh.cells + 1]))
    return [Case(str(number), str(number), folder / f"{number}.obj") for number in range(5)]


def assert_in_place(cohort):
    for specimen, one in zip(cohort.specimens, FIVE, strict=True):
        np.testing.assert_allclose(specimen.frame.to_ras(specimen.surface.points), one.mesh.points, atol=1e-3)


@pytest.mark.parametrize(("space", "signs"), [("RAS", (1, 1, 1)), ("LPS", (-1, -1, 1))])
def test_unmarked_meshes_need_a_space_a_scan_or_landmarks(tmp_path, space, signs):
    cases = unmarked(tmp_path, signs)
    with pytest.raises(sp.ShapePriorError, match=r"RAS or in LPS.*--space"):
        open_cohort(cases, BEAN)
    write_cohort([replace(case, space=space) for case in cases], tmp_path / "cohort.csv")
    assert_in_place(open_cohort(read_cohort(tmp_path / "cohort.csv"), BEAN))

    write_volume(FIVE[0].volume, tmp_path / "0.nrrd")
    assert_in_place(open_cohort([replace(cases[0], image=tmp_path / "0.nrrd"), *cases[1:]], BEAN))
    for case, one in zip(cases, FIVE, strict=True):
        write_landmarks(one.landmarks, tmp_path / f"{case.name}.mrk.json")
    assert_in_place(open_cohort([replace(case, landmarks=tmp_path / f"{case.name}.mrk.json") for case in cases], BEAN))


@pytest.mark.parametrize("suffix", [".obj", ".stl", ".ply", ".vtk", ".vtp"])
def test_our_own_meshes_say_their_space(tmp_path, suffix):
    write_mesh(FIVE[0].mesh, tmp_path / f"a{suffix}")
    assert stated_space(tmp_path / f"a{suffix}") == "LPS"


def test_the_command_gives_a_prior_its_space_code_and_side(tmp_path):
    unmarked(tmp_path)
    options = ["--space=ras", "--terminology=SCT:64033007:Kidney", "--side=Right", "--validation=none", "-j1"]
    assert not main(["train", f"--segmentations={tmp_path}", *options, f"-o{tmp_path / 'a.shapeprior'}"])
    prior = sp.load_prior(tmp_path / "a.shapeprior")
    assert prior.protocol.terminology == Code("SCT", "64033007", "Kidney")
    assert (prior.protocol.side, prior.protocol.paired) == ("right", False)
    truth = FIVE[0].mesh.moved_to(FIVE[0].mesh.points - FIVE[0].mesh.points.mean(axis=0))
    assert distances(truth, prior.atlas.mean_mesh.points).mean() < 0.8


def test_a_prior_of_one_side_keeps_it_and_takes_no_case_of_the_other():
    lefts = [Case(f"p{number}_left", str(number)) for number in range(5)]
    assert sides_from_names(lefts, BEAN)[1] == replace(BEAN, side="left")
    with pytest.raises(sp.ShapePriorError, match=r"'p9_right'.*--paired"):
        sides_from_names([*lefts, Case("p9_right", "9")], replace(BEAN, side="left"))


def test_a_size_is_wrong_only_if_no_other_cases_lead_up_to_it(tmp_path):
    scales = (0.3, 0.5, 0.8, 1, 1.1, 1.2, 10)
    for scale in scales:
        write_mesh(FIVE[0].mesh.moved_to(FIVE[0].mesh.points * scale), tmp_path / f"{scale}.vtp")
    cases = [Case(str(scale), str(scale), tmp_path / f"{scale}.vtp") for scale in scales]
    assert list(open_cohort(cases, BEAN).left_out) == ["10"]


def with_second_piece(mask, value=1):
    return replace(mask, array=np.concatenate([mask.array, value * mask.array]))


def test_a_large_second_piece_is_no_island():
    with pytest.raises(sp.ShapePriorError, match=r"separate pieces.* 50% and 50%"):
        surface_of_mask(with_second_piece(FIVE[0].mask), RAS)


@pytest.mark.parametrize("value", [1, 2], ids=["pieces", "labels"])
def test_one_ambiguous_mask_is_left_out_and_many_stop_the_run(tmp_path, value):
    for number, one in enumerate(FIVE):
        write_volume(with_second_piece(one.mask, value) if number < 2 else one.mask, tmp_path / f"{number}.nrrd")
    cases = [Case(str(number), str(number), tmp_path / f"{number}.nrrd") for number in range(5)]
    assert list(open_cohort(cases[1:], BEAN).left_out) == ["1"]
    with pytest.raises(sp.ShapePriorError, match="2 of the 5 cases are ambiguous"):
        open_cohort(cases, BEAN)


@pytest.mark.parametrize("name", ["case{n}_{name}", "{name} (Case {n})", "case{n}-{number}"])
def test_points_may_be_named_after_their_specimen(tmp_path, name):
    cases = []
    for n, one in enumerate(FIVE):
        labels = [name.format(n=n, name=own, number=number) for number, own in enumerate(one.landmarks, 1)]
        write_landmarks(dict(zip(labels, one.landmarks.values(), strict=True)), tmp_path / f"{n}.mrk.json")
        write_mesh(one.mesh, tmp_path / f"{n}.vtp")
        cases.append(Case(str(n), str(n), tmp_path / f"{n}.vtp", landmarks=tmp_path / f"{n}.mrk.json"))
    cohort = open_cohort(cases, BEAN)
    assert "name" not in name or cohort.protocol.landmark_names == tuple(FIVE[0].landmarks)
    assert "case" not in str(cohort.protocol).lower()
    for specimen, one in zip(cohort.specimens, FIVE, strict=True):
        np.testing.assert_allclose(specimen.landmarks, list(one.landmarks.values()), atol=1e-6)


def test_two_specimens_points_in_one_file_are_not_chosen_between():
    points = {f"{side}_{name}": point for side in "LR" for name, point in FIVE[0].landmarks.items()}
    assert not match_landmarks(points, list(FIVE[0].landmarks)).points


def without_cells_at(mesh, *vertices):
    return mesh.subset(~np.isin(mesh.cells, vertices).any(axis=1))


def test_small_holes_are_closed_wherever_they_are():
    mesh = FIVE[0].mesh
    fan = np.flatnonzero((mesh.cells == 300).any(axis=1))
    touching = next(cell for cell in fan if len(np.intersect1d(mesh.cells[cell], mesh.cells[fan[0]])) == 1)
    for holed in (
        mesh.subset(np.arange(len(mesh.cells)) != 7),
        mesh.subset(~np.isin(np.arange(len(mesh.cells)), [fan[0], touching])),
        without_cells_at(mesh, 40, mesh.points[:, 1].argmin(), mesh.points[:, 1].argmax()),
    ):
        surface, notes = surface_of_mesh(holed, RAS)
        assert surface.topology.is_manifold and surface.topology.euler_characteristic == 2
        assert surface.enclosed() == pytest.approx(mesh.enclosed(), rel=0.01)
        assert "holes in the mesh were closed" in notes[0]


@pytest.mark.parametrize("radii", [(10, 10, 20), (2, 2, 150)], ids=["root", "vessel"])
def test_a_tubes_ends_stay_open_while_its_pinhole_is_closed(radii):
    sphere = ball(count=3000)
    band = sphere.subset(np.abs(sphere.points[sphere.cells, 2]).max(axis=1) < 0.7)
    points = np.c_[band.points[:, :2] / np.hypot(*band.points[:, :2].T)[:, None], band.points[:, 2]] * radii
    surface, _ = surface_of_mesh(without_cells_at(band.moved_to(points), len(points) // 2), RAS)
    assert len(surface.topology.rim) == len(band.topology.rim)


def test_a_thin_curved_blade_gets_no_tears_or_tunnels(tmp_path):
    cases = []
    x, y, z = np.indices((64, 36, 64)) - np.array([32, 18, 32])[:, None, None, None]
    for number in range(5):
        bend, phase = np.random.default_rng(number).uniform([0.002, 0], [0.008, 6])
        height = y - bend * (x**2 + z**2) + 3 * np.sin(x / 9 + phase) * np.cos(z / 12)
        blade = (np.abs(height) < 1.1) & (x > -26) & (z < 27) & (x < z)
        write_volume(sp.Volume(blade, np.eye(4)), tmp_path / f"{number}.nrrd")
        cases.append(Case(str(number), str(number), tmp_path / f"{number}.nrrd"))
    review = check_cases(cases, settings=Settings(n_points=900))
    assert review.mean.topology.euler_characteristic == 2
    assert all(case.dice > 0.9 and not case.n_folded for case in review.cases)


@pytest.mark.parametrize("count", [1, 7, 200])
def test_patches_are_as_many_as_asked_and_of_like_area(count):
    mesh = ball(count=6000)
    areas = np.bincount(clusters(mesh, count, np.random.default_rng(0))[0], mesh.vertex_areas)
    assert len(areas) == count and areas.max() < 2.5 * areas.min()
