"""From masks and meshes as people save them to clean surfaces, and the extreme points on those."""

import numpy as np
import pytest
from glands import gland
from phantoms import ball, phantom

from ShapePriorLib.errors import ShapePriorError
from ShapePriorLib.geometry.frame import Frame
from ShapePriorLib.geometry.mesh import Mesh
from ShapePriorLib.geometry.nearest import distances
from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.geometry.rasterise import rasterise
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.training.cohort.extremes import extreme_landmarks, extreme_points
from ShapePriorLib.training.cohort.surface import surface_of_mask, surface_of_mesh

RAS = Frame(np.eye(3), np.zeros(3))


def grid(spacing, extent_mm=56):
    affine = np.diag([*spacing, 1.0])
    affine[:3, 3] = -extent_mm / 2
    return Volume(np.zeros((extent_mm / np.array(spacing)).astype(int), np.uint8), affine)


def sphere(radius_mm=20):
    return ball(count=3000).moved_to(ball(count=3000).points * radius_mm)


@pytest.mark.parametrize("spacing", [(0.6, 0.6, 4), (3.5, 0.5, 0.6)])
def test_thick_slices_keep_their_outlines_and_leave_no_terraces(spacing):
    mask = rasterise(sphere(), grid(spacing))
    surface, notes = surface_of_mask(mask, RAS)
    facing = (surface.normals * surface.points).sum(axis=1) / np.linalg.norm(surface.points, axis=1)
    assert np.average(facing, weights=surface.vertex_areas) > 0.98
    assert overlap(surface, mask).dice > 0.995
    assert notes == []


def test_a_tilted_labelmap_of_two_zones_gives_one_closed_surface():
    _, labels = gland(2, field_mm=90)
    surface, _ = surface_of_mask(labels, RAS)
    assert set(np.unique(labels.array)) == {0, 1, 2}
    assert len(surface.cells) == 2 * len(surface.points) - 4
    assert overlap(surface, labels).dice > 0.995


def test_the_extreme_point_of_a_flat_cap_is_its_middle():
    like = grid((0.5, 0.5, 3.5))
    x, y, z = np.ix_(*(np.arange(n) * step - 28 for n, step in zip(like.array.shape, like.spacing_mm, strict=True)))
    surface, _ = surface_of_mask(Volume((np.hypot(x - 3, y) < 16) & (np.abs(z) < 12), like.ijk_to_ras), RAS)
    named = dict(zip([one.name for one in extreme_landmarks(3, None)], extreme_points(surface), strict=True))
    expected = {"superior": (3, 0, 12.25), "inferior": (3, 0, -12.25), "right": (19, 0, 0), "anterior": (3, 16, 0)}
    for name, point in expected.items():
        assert np.linalg.norm(named[name] - point) < 1.5, name


def test_holes_and_islands_are_mended_and_reported():
    clean = rasterise(sphere(), grid((1, 1, 1)))
    spoiled = clean.array.copy()
    spoiled[25:31, 25:31, 25:31], spoiled[2:7, 2:7, 2:7] = 0, 1
    surface, notes = surface_of_mask(Volume(spoiled, clean.ijk_to_ras), RAS)
    assert overlap(surface, clean).dice > 0.995
    assert [note.split()[0] for note in notes] == ["holes", "islands"]


def test_a_mask_that_its_volume_cuts_off_is_closed_and_reported():
    cut = rasterise(sphere(), grid((1, 1, 1))).cropped(np.s_[0:56, 0:56, 0:40])
    surface, notes = surface_of_mask(cut, RAS)
    assert not len(surface.topology.rim)
    assert notes == ["the mask touches the border of its volume"]


def test_very_fine_voxels_give_no_larger_a_surface_and_very_coarse_ones_are_reported():
    fine, usual, coarse = (surface_of_mask(rasterise(sphere(), grid([mm] * 3)), RAS) for mm in (0.25, 0.5, 9))
    assert len(fine[0].points) < 1.2 * len(usual[0].points)
    assert distances(sphere(), fine[0].points[::50]).max() < 0.3
    assert "very coarse" in coarse[1][-1]


def test_a_speck_is_refused():
    speck = grid((1, 1, 1))
    speck.array[5:7, 5:7, 5] = 1
    with pytest.raises(ShapePriorError, match="only 4 voxels"):
        surface_of_mask(speck, RAS)


def test_a_mesh_with_a_fin_and_reversed_triangles_is_rebuilt():
    one = phantom(0)
    cells = one.mesh.cells.copy()
    cells[::7] = cells[::7, ::-1]
    fin = [*cells[1, :2], len(one.mesh.points)]
    faulty = Mesh.from_cells(np.vstack([one.mesh.points, one.mesh.points[cells[1, 0]] + 3]), np.vstack([cells, fin]))
    surface, notes = surface_of_mesh(faulty, RAS)
    assert surface.topology.is_manifold
    assert overlap(surface, one.mask).dice > 0.98
    assert "not manifold" in notes[0]
