import numpy as np
import pytest

from ShapePriorLib.detection.blob import blob_around
from ShapePriorLib.geometry.sampling import Grid


@pytest.mark.parametrize("dimension", [2, 3])
@pytest.mark.parametrize("contrast", [1, -300])
def test_a_click_near_the_edge_of_a_ball_finds_its_centre_and_radius(dimension, contrast):
    places = np.moveaxis(np.indices((70,) * dimension), 0, -1)
    noise = np.random.default_rng(0).normal(0, 0.05, places.shape[:-1])
    array = contrast * ((np.linalg.norm(places - 35, axis=-1) < 14) + noise)
    click = 35 + 10 * np.eye(dimension)[0]
    centre, radius = blob_around(Grid(array.astype(np.float32), np.eye(dimension + 1)), click, 30, 0.45)
    assert np.linalg.norm(centre - 35) < 1 and radius == pytest.approx(14, abs=1)


def test_a_blank_scan_leaves_the_click_where_it_is():
    centre, radius = blob_around(Grid(np.zeros((9, 9, 9), np.float32), np.eye(4)), np.full(3, 4.0), 3, 0.45)
    assert centre.tolist() == [4, 4, 4] and radius == 0
