"""Training up to the quality table: bad cases, sides, meshes, carried landmarks, and reuse of earlier work."""

import csv
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from phantoms import ball, phantom

from ShapePriorLib.errors import ShapePriorError
from ShapePriorLib.geometry.nearest import distances
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.io.cohort import Case, read_cohort
from ShapePriorLib.io.itk_images import to_image
from ShapePriorLib.io.landmarks import write_landmarks
from ShapePriorLib.io.meshes import write_mesh
from ShapePriorLib.io.volumes import write_volume
from ShapePriorLib.prior import Landmark, Protocol
from ShapePriorLib.training import preparation
from ShapePriorLib.training.cohort import specimens
from ShapePriorLib.training.correspondence.carrying import MeanLandmarks, read_mean_landmarks, write_mean_landmarks
from ShapePriorLib.training.learn import Settings
from ShapePriorLib.training.pipeline import check_cases, train
from ShapePriorLib.training.review import EXCLUDED, LEFT_OUT, USED, load_review

SMALL = Settings(n_points=200)


@pytest.fixture(scope="module")
def shapes(phantom_cohort):
    """Eight cases with landmark files and no images."""
    return [replace(case, image=None) for case in read_cohort(phantom_cohort)[:8]]


@pytest.fixture(scope="module")
def bare(shapes):
    return [replace(case, landmarks=None) for case in shapes]


def by_name(review):
    return {case.name: case for case in review.cases}


def test_bad_cases_are_named_and_the_rest_are_trained_on(shapes, tmp_path):
    one, good = phantom(0), shapes[0]
    (tmp_path / "torn.nrrd").write_bytes(good.segmentation.read_bytes()[:400])
    write_volume(Volume(0 * one.mask.array, one.mask.ijk_to_ras), tmp_path / "empty.nrrd")
    write_landmarks({name: point * [-1, -1, 1] for name, point in one.landmarks.items()}, tmp_path / "lps.mrk.json")
    write_landmarks({**one.landmarks, "top": one.landmarks["top"] + [0, 0, 12]}, tmp_path / "astray.mrk.json")
    bad = {
        "does not exist": {"segmentation": tmp_path / "missing.nrrd"},
        "torn.nrrd": {"segmentation": tmp_path / "torn.nrrd"},
        "is empty": {"segmentation": tmp_path / "empty.nrrd"},
        "RAS and LPS": {"landmarks": tmp_path / "lps.mrk.json"},
        "'top' is 1": {"landmarks": tmp_path / "astray.mrk.json"},
        "no landmark file": {"landmarks": None},
    }
    cases = shapes + [replace(good, name=why, subject=why, **files) for why, files in bad.items()]
    training = train(cases, settings=SMALL, work=tmp_path / "work", validation="none")
    assert training.prior.card.n_cases == len(shapes)
    assert {case.name for case in training.review.with_status(LEFT_OUT) if case.name in case.notes[0]} == set(bad)
    rows = list(csv.DictReader((tmp_path / "work" / "quality.csv").read_text("utf-8-sig").splitlines()))
    assert [row["status"] for row in rows] == [USED] * len(shapes) + [LEFT_OUT] * len(bad)
    assert all(float(row["dice"]) > 0.95 and row["folded_triangles"] == "0" for row in rows[: len(shapes)])


def test_a_landmark_on_an_island_is_moved_to_the_surface(shapes, tmp_path):
    one, index = phantom(0), np.array([21, 24, 30])
    one.mask.array[20:23, 23:26, 29:32] = 1
    write_volume(one.mask, tmp_path / "a.nrrd")
    write_landmarks({**one.landmarks, "top": (one.mask.ijk_to_ras @ [*index, 1])[:3]}, tmp_path / "a.mrk.json")
    first = replace(shapes[0], segmentation=tmp_path / "a.nrrd", landmarks=tmp_path / "a.mrk.json")
    case = check_cases([first, *shapes[1:]], settings=SMALL).cases[0]
    assert case.status == USED and "on an island" in case.notes[-1]
    assert distances(one.mesh, case.landmarks).max() < 1


def test_a_withheld_shape_is_not_stored_even_when_earlier_work_is_reused(bare, tmp_path):
    check_cases(bare, settings=SMALL, work=tmp_path)
    cases = [replace(bare[0], withhold=True), *bare[1:]]
    assert len(train(cases, settings=SMALL, work=tmp_path, validation="none").prior.atlas.shapes) == len(bare) - 1


def test_a_failure_of_the_geometry_costs_only_its_case(bare, monkeypatch):
    real = specimens.read_organ

    def reading(path, *choices):
        return np.linalg.inv(np.zeros((2, 2))) if path == bare[2].segmentation else real(path, *choices)

    monkeypatch.setattr(specimens, "read_organ", reading)
    assert [case.name for case in check_cases(bare, settings=SMALL).with_status(LEFT_OUT)] == [bare[2].name]


def test_one_landmark_file_does_not_leave_out_all_other_cases(shapes, bare):
    review = check_cases([shapes[0], *bare[1:]], settings=SMALL)
    assert len(review.with_status(USED)) == len(bare)
    assert review.landmark_names == ("right", "left", "anterior", "posterior", "superior", "inferior")


def test_another_shape_has_the_highest_outlier_score(bare, tmp_path):
    write_mesh(ball().moved_to(ball().points * 11), tmp_path / "ball.vtp")
    review = check_cases([*bare, Case("ball", "ball", tmp_path / "ball.vtp")], settings=SMALL)
    assert [case.name for case in review.cases if case.needs_a_look] == ["ball"]


def test_a_second_run_matches_nothing_again_unless_a_file_has_changed(bare, tmp_path, monkeypatch):
    write_volume(phantom(0).mask, tmp_path / "own.nrrd")
    cases = [replace(bare[0], segmentation=tmp_path / "own.nrrd"), *bare[1:]]
    first, calls, real = check_cases(cases, settings=SMALL, work=tmp_path / "work"), [], preparation.match
    monkeypatch.setattr(preparation, "match", lambda *arguments: calls.append(1) or real(*arguments))
    second = train(cases, settings=SMALL, work=tmp_path / "work", validation="none")
    assert not calls
    np.testing.assert_array_equal(first.cases[0].vertices, second.review.cases[0].vertices)

    write_volume(phantom(50).mask, tmp_path / "own.nrrd")
    third = check_cases(cases, settings=SMALL, work=tmp_path / "work")
    assert distances(phantom(50).mesh, third.cases[0].vertices).mean() < 0.4


def test_an_excluded_case_leaves_no_trace_in_the_prior(outline_cohort, tmp_path):
    cases, settings = read_cohort(outline_cohort)[:9], Settings(effort=0.01)
    cases[3] = replace(cases[3], side="right")
    cases[4] = replace(cases[4], side="left")
    check_cases(cases, settings=settings, output=tmp_path / "a.shapeprior")
    train(cases, settings=settings, output=tmp_path / "a.shapeprior", exclude=[cases[3].name.upper()])
    train(cases[:3] + cases[4:], settings=settings, output=tmp_path / "b.shapeprior")
    assert (tmp_path / "a.shapeprior").read_bytes() == (tmp_path / "b.shapeprior").read_bytes()
    statuses = [(case.name, case.status) for case in load_review(tmp_path / "a.work").cases]
    assert statuses == [(case.name, EXCLUDED if case is cases[3] else USED) for case in cases]


def test_placed_landmarks_keep_their_places_when_an_exclusion_mirrors_the_mean_shape(tmp_path):
    cases = both_sides(tmp_path, [f"{n}_{'LR'[n % 2]}" for n in range(8)], False)
    options = {"settings": SMALL, "work": tmp_path / "work"}
    mean = check_cases(cases, **options).mean
    points = np.vstack([mean.points[:4], mean.points[4] - 3 * mean.normals[4]])
    placed = MeanLandmarks(tuple(map(Landmark, "abcde")), points)
    before = check_cases(cases, **options, mean_landmarks=placed)
    for _ in range(2):
        after = check_cases(cases, **options, mean_landmarks=placed, exclude=["0_L"])
        assert after.cases[1].is_mirrored != before.cases[1].is_mirrored
        misses = [new.landmarks - old.landmarks for new, old in zip(after.cases[1:], before.cases[1:], strict=True)]
        assert np.linalg.norm(misses, axis=2).mean(axis=0).max() < 0.7


def test_an_unknown_case_to_exclude_is_refused(bare):
    with pytest.raises(ShapePriorError, match="no case 'nobody'"):
        check_cases(bare, exclude=["nobody"])


def test_landmarks_on_the_mean_shape_reach_the_same_place_on_every_case(shapes, bare, tmp_path):
    given = check_cases(shapes, settings=SMALL)
    landmarks = tuple(Landmark(name, f"At the {name}.") for name in given.landmark_names)
    write_mean_landmarks(MeanLandmarks(landmarks, given.mean_landmarks), tmp_path / "placed.mrk.json")
    placed = read_mean_landmarks(tmp_path / "placed.mrk.json")
    training = train(bare, settings=SMALL, mean_landmarks=placed, validation="none")
    assert training.prior.protocol.landmarks == landmarks
    misses = [mine.landmarks - true.landmarks for mine, true in zip(training.review.cases, given.cases, strict=True)]
    assert np.linalg.norm(misses, axis=2).mean() < 1.5
    with pytest.raises(ShapePriorError, match="not on a case"):
        check_cases(bare, settings=SMALL, mean_landmarks=replace(placed, points=placed.points + 40))


def test_meshes_in_correspondence_are_kept_as_they_are(tmp_path):
    for seed in range(6):
        write_mesh(phantom(seed).mesh, tmp_path / f"{seed}.vtp")
    review = check_cases([Case(str(seed), str(seed), tmp_path / f"{seed}.vtp") for seed in range(6)])
    orders = [
        np.linalg.norm(case.vertices[:, None] - phantom(n).mesh.points, axis=2) for n, case in enumerate(review.cases)
    ]
    assert max(gaps.min(axis=1).max() for gaps in orders) < 1e-3
    assert len({gaps.argmin(axis=1).tobytes() for gaps in orders}) == 1


def test_a_named_segment_is_taken_whole_from_under_one_that_overlaps_it(tmp_path):
    cases = []
    for seed in range(5):
        mask, path = phantom(seed).mask, tmp_path / f"{seed}.seg.nrrd"
        tags = {"Segment0_Name": "Lesion", "Segment0_Layer": "0", "Segment1_Name": "Bean", "Segment1_Layer": "1"}
        image = sitk.Compose(
            [to_image(replace(mask, array=layer), {}) for layer in (np.roll(mask.array, 6, 0), mask.array)]
        )
        for key, value in (tags | {"Segment0_LabelValue": "1", "Segment1_LabelValue": "1"}).items():
            image.SetMetaData(key, value)
        sitk.WriteImage(image, path)
        cases.append(Case(str(seed), str(seed), path, label="bean"))
    for seed, case in enumerate(check_cases(cases, settings=SMALL).cases):
        assert distances(phantom(seed).mesh, case.vertices).mean() < 0.4


def both_sides(folder, names, off_centre):
    """Odd cases are mirror images. With `off_centre`, even ones lie on the left of their volumes."""
    cases = []
    for seed, name in enumerate(names):
        mask = phantom(seed).mask
        array = np.pad(mask.array, [(0, 70 * off_centre), (0, 0), (0, 0)])
        write_volume(Volume(array, np.diag([(-1) ** seed, 1, 1, 1]) @ mask.ijk_to_ras), folder / f"{name}.nrrd")
        cases.append(Case(name, name, folder / f"{name}.nrrd"))
    return cases


@pytest.mark.parametrize(
    ("names", "off_centre", "protocol"),
    [
        ([f"{n}_{'LR'[n % 2]}" for n in range(8)], False, None),
        ([f"case{n}" for n in range(8)], True, None),
        (["0_left", *map(str, range(1, 8))], False, Protocol("bean", side="left", paired=True)),
    ],
    ids=["by name", "by place", "by one name"],
)
def test_both_sides_make_one_paired_prior(tmp_path, names, off_centre, protocol):
    training = train(both_sides(tmp_path, names, off_centre), protocol, SMALL, work=tmp_path / "w", validation="none")
    assert training.prior.protocol.paired
    assert {"medial", "lateral"} < set(training.prior.protocol.landmark_names)
    assert [case.side for case in training.review.cases] == ["left", "right"] * 4
    assert training.prior.atlas.model.spread_mm.mean() < 1.5
    assert all(training.review.mesh_of(case).enclosed() > 0 for case in training.review.cases)


def test_sides_that_nothing_tells_apart_are_refused_rather_than_guessed(tmp_path):
    with pytest.raises(ShapePriorError, match="mirror images"):
        check_cases(both_sides(tmp_path, list("abcdefgh"), False), settings=SMALL)
