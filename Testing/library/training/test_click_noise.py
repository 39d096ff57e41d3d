"""What a prior expects of clicks, when its cohort has none to measure."""

from dataclasses import replace

import numpy as np
import pytest

from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.prior import Protocol
from ShapePriorLib.training.atlas import learn_atlas
from ShapePriorLib.training.learn import Settings
from ShapePriorLib.training.preparation import prepare
from ShapePriorLib.training.workspace import Workspace


def test_a_minority_of_coarse_scans_raises_the_noise_by_its_share_of_the_variance(phantom_cohort):
    shapes = [replace(case, image=None, clicks=None) for case in read_cohort(phantom_cohort)[:8]]
    cases = prepare(shapes, Protocol("bean"), Settings(n_points=200), Workspace(None)).cases

    def variance(spacings_mm):
        pairs = zip(cases, spacings_mm, strict=True)
        scanned = [replace(case, specimen=replace(case.specimen, spacing_mm=mm)) for case, mm in pairs]
        return np.einsum("mii", learn_atlas(scanned, np.random.default_rng(0)).click_model.noise).sum()

    assert variance([1.0] * 6 + [3.0] * 2) / variance([1.0] * 8) == pytest.approx((6 + 2 * 9) / 8, rel=0.01)
