import numpy as np
import pytest
from PIL import Image, ImageDraw

import ShapePriorLib as sp
from ShapePriorLib.cli.main import main
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.papers.datasets.lung_landmarks import lung_landmarks
from ShapePriorLib.prior import Protocol
from ShapePriorLib.training.cohort.specimens import open_cohort

PORTRAIT, LANDSCAPE = (4020, 4892), (4892, 4020)


def write_film(folder, number, size, has_label=True):
    """A drawn chest whose right lung is 1200 × 2600 of the film's pixels, squashed as the copy is."""
    image, mask = Image.new("L", size, 150), Image.new("L", size)
    for picture, shade in ((image, 40), (mask, 255)):
        ImageDraw.Draw(picture).ellipse((500, 700, 1700, 3300), fill=shade)
        ImageDraw.Draw(picture).ellipse((2300, 700, 3200, 3200), fill=shade)
    if has_label:
        ImageDraw.Draw(image).rectangle((3300, 300, 3850, 475), fill=255)
    for picture, part in ((image, "cxr"), (mask, "masks")):
        (folder / part).mkdir(exist_ok=True)
        picture.resize((512, 512), Image.NEAREST).save(folder / part / f"MCUCXR_{number}_0.png")


def test_squashed_films_get_their_true_size_back_and_a_patient_keeps_to_one_fold(tmp_path):
    write_film(tmp_path, "0001", LANDSCAPE)
    write_film(tmp_path, "0002", LANDSCAPE, has_label=False)
    write_film(tmp_path, "0113", PORTRAIT)
    write_film(tmp_path, "0117", PORTRAIT, has_label=False)
    assert main(["dataset", "montgomery", str(tmp_path), "--side", "right", "-o", str(tmp_path / "out")]) == 0
    cases = read_cohort(tmp_path / "out" / "cohort.csv")
    assert [case.fold for case in cases] == [0, 1, 2, 2]
    specimens = open_cohort(cases, Protocol("lung")).specimens
    assert len(specimens) == 4
    for specimen in specimens:
        assert np.ptp(specimen.surface.points, axis=0) == pytest.approx(0.0875 * np.array([1200, 2600]), abs=2)
        assert specimen.image is not None
        assert 1 < np.linalg.norm(specimen.clicks - specimen.landmarks, axis=1).mean() < 10


def test_a_folder_without_the_radiographs_is_refused(tmp_path, capsys):
    assert main(["dataset", "montgomery", str(tmp_path), "--side", "left", "-o", str(tmp_path / "out")]) == 1
    assert "no radiographs" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("side", ["left", "right"])
def test_the_landmark_rules_reproduce_the_landmarks_of_the_scr_outlines(shared_data, side):
    cases = read_cohort(shared_data / f"lung_{side}" / "cohort.csv")[:20]
    gaps = []
    for specimen in open_cohort(cases, Protocol("lung")).specimens:
        given, computed = sp.read_landmarks(specimen.case.landmarks), lung_landmarks(specimen.surface, side)
        assert set(computed) == set(given)
        gaps.append([np.linalg.norm(specimen.frame.to_ras(computed[name]) - given[name]) for name in sorted(given)])
    assert np.mean(gaps, axis=0).max() < 2
