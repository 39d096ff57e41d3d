import numpy as np
import pytest
from phantoms import ball

from ShapePriorLib.fitting.size import Size, size_of, size_of_mask
from ShapePriorLib.geometry.rasterise import rasterise
from ShapePriorLib.geometry.volume import Volume

SCAN = Volume(np.zeros((21, 21, 21), np.uint8), np.diag([2.0, 2, 2, 1]))


def sphere(radius):
    return ball().moved_to(ball().points * radius + 20)


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (0.003, "mL", "3.00 mm³"),
        (4e-6, "mL", "0.004 mm³"),
        (0.02, "cm²", "2.00 mm²"),
        (0.25, "mL", "0.25 mL"),
        (1500.4, "mL", "1500 mL"),
    ],
)
def test_no_organ_is_too_small_to_print(value, unit, text):
    assert str(Size(value, unit)) == text


@pytest.mark.parametrize("click", [[20, 20, 40], [20, 20, 39.2], [0.4, 20, 20], [20, 40.9, 20]])
def test_a_click_on_an_outermost_slice_makes_the_size_partial(click):
    mesh, clicks = sphere(18.5), {"tip": np.array(click, float)}
    assert size_of(mesh, mesh, SCAN, clicks, ()) == Size(mesh.enclosed() / 1000, "mL", partial=True)
    assert not size_of(mesh, mesh, SCAN, clicks, ["tip"]).partial
    assert not size_of(mesh, mesh, SCAN, {"tip": np.array([20.0, 20, 38])}, ()).partial


@pytest.mark.parametrize(("radius", "partial"), [(19, False), (20.6, True), (24, True)])
def test_a_surface_and_its_mask_agree(radius, partial):
    mesh = sphere(radius)
    fitted, counted = size_of(mesh, mesh, SCAN, {}, ()), size_of_mask(rasterise(mesh, SCAN))
    assert fitted.partial == counted.partial == partial and fitted.value == pytest.approx(counted.value, rel=0.02)
