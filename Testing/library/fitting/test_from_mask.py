from dataclasses import replace

import numpy as np
import pytest
from phantoms import phantom

import ShapePriorLib as sp
from ShapePriorLib.cli.main import main
from ShapePriorLib.demo import demo_volume
from ShapePriorLib.geometry.arrays import length
from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.io.volumes import write_volume


def bitten(case):
    """The mask with a bite out of its outer wall, and the middle of the bite."""
    centre = case.landmarks["outer"]
    return replace(case.mask, array=(case.mask.array > 0) & ~case.mask.ball(centre, 7)), centre


@pytest.mark.parametrize("method", ["ssc", "shapeforest"])
def test_a_bite_is_repaired_and_said_to_be(prior, method):
    case = phantom(100, prior.dimension)
    mask, centre = bitten(case)
    fit = sp.fit_mask(mask, prior, method=method)
    assert overlap(fit.mesh, case.mask).dice > 0.96 > 2 * mask.array.sum() / (mask.array.sum() + case.mask.array.sum())
    assert fit.verdict.state == "not checked" and length(fit.verdict.regions[0].centre - centre) < 5
    assert fit.mask().array.shape == mask.array.shape and len(fit.mesh.points) == prior.atlas.n_vertices


def test_a_sound_mask_is_kept_and_the_scan_judges_it(prior):
    case = phantom(100, prior.dimension)
    fit = sp.fit_mask(case.mask, prior, case.volume)
    assert overlap(fit.mesh, case.mask).dice > 0.975 and fit.verdict.supported and not fit.verdict.regions
    clicked = sp.segment(case.volume, case.landmarks, prior)
    assert length(fit.mesh.points - clicked.mesh.points).mean() < 1.5


def test_a_mirrored_mask_gives_the_other_side(phantom_prior):
    mask = phantom(100).mask
    mirrored = replace(mask, ijk_to_ras=np.diag([-1, 1, 1, 1]) @ mask.ijk_to_ras)
    assert [sp.fit_mask(one, phantom_prior).side for one in (mask, mirrored)] == ["left", "right"]


def test_a_repaired_mask_can_be_corrected(phantom_prior):
    fit = sp.fit_mask(bitten(phantom(100))[0], phantom_prior)
    point = phantom(100).landmarks["outer"] + [2, 0, 0]
    corrected = sp.correct(fit, point, "outside")
    assert corrected.n_unmet == 0 and corrected.size().value < fit.size().value


def test_what_is_not_one_organs_mask_is_refused(phantom_prior):
    case = phantom(100)
    two = np.concatenate([case.mask.array, np.zeros_like(case.mask.array), case.mask.array])
    for mask, message in [
        (replace(case.mask, array=0 * case.mask.array), "empty"),
        (replace(case.mask, array=two), "far apart"),
        (demo_volume(), "scan, not a mask"),
        (phantom(100, 2).mask, "needs a 3D scan"),
    ]:
        with pytest.raises(sp.ShapePriorError, match=message):
            sp.fit_mask(mask, phantom_prior)


def test_the_command_gives_the_librarys_mask(phantom_prior, tmp_path):
    case, (scan, mask, out) = phantom(100), (tmp_path / f"{name}.nrrd" for name in ("scan", "mask", "out"))
    write_volume(case.volume, scan)
    write_volume(bitten(case)[0], mask)
    sp.save_prior(phantom_prior, tmp_path / "bean.shapeprior")
    command = ["segment", scan, "--from-mask", mask, "--prior", tmp_path / "bean.shapeprior", "-o"]
    assert main([*map(str, command), str(out)]) == 0
    expected = sp.fit_mask(sp.read_volume(mask), phantom_prior, sp.read_volume(scan)).mask()
    np.testing.assert_array_equal(sp.read_volume(out).array, expected.array)
    assert main([*map(str, command), str(mask)]) == 1
