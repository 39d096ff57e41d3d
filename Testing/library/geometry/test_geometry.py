import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phantoms import ball, oblique_grid, phantom
from scipy.ndimage import distance_transform_edt, map_coordinates

from ShapePriorLib.geometry.arrays import apply_affine, length
from ShapePriorLib.geometry.blocks import block_means
from ShapePriorLib.geometry.frame import Frame
from ShapePriorLib.geometry.nearest import distances, signed_distances
from ShapePriorLib.geometry.overlap import mean_boundary_distance, overlap
from ShapePriorLib.geometry.procrustes import Similarity, align, generalised_procrustes, random_rotation
from ShapePriorLib.geometry.rasterise import rasterise
from ShapePriorLib.geometry.remesh import remesh
from ShapePriorLib.geometry.sampling import Grid
from ShapePriorLib.geometry.tangles import crossing_cells, folded_cells, untangle
from ShapePriorLib.geometry.volume import Volume

seeds, dimensions = st.integers(0, 10_000), st.sampled_from([2, 3])


def voxel_centres(volume):
    return apply_affine(volume.ijk_to_ras, np.moveaxis(np.indices(volume.array.shape), 0, -1))


@given(seeds, dimensions)
def test_alignment_recovers_a_similarity(seed, dimension):
    rng = np.random.default_rng(seed)
    points = rng.standard_normal((7, dimension))
    pose = Similarity(random_rotation(dimension, 3, rng), rng.uniform(0.2, 5), rng.normal(0, 50, dimension))
    found = align(points, pose(points), rng.uniform(0.1, 1, 7))
    np.testing.assert_allclose(found(points), pose(points), atol=1e-8)
    np.testing.assert_allclose(found.inverse()(pose(points)), points, atol=1e-8)


@given(seeds, dimensions)
def test_alignment_never_reflects(seed, dimension):
    points = np.random.default_rng(seed).standard_normal((7, dimension))
    mirrored = points * [-1, 1, 1][:dimension]
    assert np.linalg.det(align(points, mirrored).rotation) == pytest.approx(1)


def test_generalised_procrustes_brings_posed_copies_together_at_their_mean_size():
    rng = np.random.default_rng(0)
    shape = rng.standard_normal((20, 3))
    copies = np.array([Similarity(random_rotation(3, 0.3, rng), s, rng.normal(0, 9, 3))(shape) for s in (0.5, 1, 2)])
    aligned = [pose(copy) for pose, copy in zip(generalised_procrustes(copies), copies, strict=True)]
    np.testing.assert_allclose(aligned[0], aligned[2], atol=1e-8)
    assert aligned[0].var(axis=0).sum() == pytest.approx(shape.var(axis=0).sum())


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_ball_fills_the_voxels_whose_centres_it_holds(dimension):
    grid, sphere = oblique_grid(dimension), ball(dimension)
    mask = rasterise(sphere.moved_to(np.pad(12 * sphere.points, [(0, 0), (0, 3 - dimension)])), grid).array
    radii = length(voxel_centres(grid))
    assert mask[radii < 11.85].all() and not mask[radii > 12].any()


def test_a_mesh_that_leaves_the_grid_fills_the_part_inside():
    grid, centre = oblique_grid(), np.array([22.0, -25, 18])
    mask = rasterise(ball().moved_to(20 * ball().points + centre), grid).array
    radii = length(voxel_centres(grid) - centre)
    assert mask.any() and mask[radii < 19.7].all() and not mask[radii > 20].any()


def test_an_open_tube_is_capped():
    sphere = ball()
    belt = sphere.subset(np.abs(sphere.points[sphere.cells, 2]).max(axis=1) < 0.6)
    assert len(np.unique(belt.topology.rim_loops)) == 2 and not len(belt.capped().topology.rim)
    height = np.abs(belt.points[belt.topology.rim[:, 0], 2]).mean()
    assert belt.enclosed() == pytest.approx(2 * np.pi * (height - height**3 / 3), rel=0.02)


@pytest.mark.parametrize("dimension", [2, 3])
def test_heights_over_a_ball_are_signed_radial_distances(dimension):
    points = np.random.default_rng(0).standard_normal((200, dimension))
    points = points[length(points) > 0.5]
    np.testing.assert_allclose(signed_distances(ball(dimension), points)[0], length(points) - 1, atol=0.012)


@pytest.mark.parametrize("dimension", [2, 3])
def test_remeshing_gives_an_even_clean_mesh_of_the_same_surface(dimension):
    case = phantom(1, dimension)
    source = case.mesh.moved_to(case.mesh.points[:, :dimension])
    mesh = remesh(source, 200, np.random.default_rng(0))
    edges = length(np.subtract(*mesh.points[mesh.topology.edges.T]))
    assert len(mesh.points) == 200 and mesh.topology.is_manifold and not folded_cells(mesh).any()
    assert edges.std() < 0.25 * edges.mean() and distances(source, mesh.points).max() < 0.4


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_spike_through_the_far_wall_is_found_and_removed(dimension):
    clean = ball(dimension, 200)
    points = clean.points.copy()
    points[50] *= -1.3
    spiked = clean.moved_to(points)
    assert crossing_cells(spiked).any() and not crossing_cells(clean).any()
    mended = untangle(spiked, safe=clean)
    assert not (crossing_cells(mended) | folded_cells(mended)).any()
    assert np.mean((mended.points == clean.points).all(axis=1)) > 0.7


def test_dice_and_boundary_distance_agree_with_plain_definitions():
    one, other = phantom(1), phantom(2)
    mesh = other.mesh.moved_to(other.mesh.points - other.mesh.points.mean(axis=0) + one.mesh.points.mean(axis=0))
    found, spacing = rasterise(mesh, one.mask), one.mask.spacing_mm
    a, b = found.array > 0, one.mask.array > 0
    assert overlap(mesh, one.mask).dice == pytest.approx(2 * (a & b).sum() / (a.sum() + b.sum()))
    skins = [mask & (distance_transform_edt(mask) == 1) for mask in (a, b)]
    gaps = np.r_[*(distance_transform_edt(~x, spacing)[y] for x, y in (skins, skins[::-1]))]
    assert mean_boundary_distance(found, one.mask) == pytest.approx(gaps.mean())


@pytest.mark.parametrize("order", "CF")
def test_block_means_keep_a_ramp_in_place(order):
    grid, slope = oblique_grid(), np.array([1.0, -2, 0.5])
    coarse = block_means(Volume(np.array(voxel_centres(grid) @ slope, order=order), grid.ijk_to_ras), np.r_[2, 5, 3], 2)
    assert coarse.array.shape == (21, 9, 10)
    np.testing.assert_allclose(coarse.array, voxel_centres(coarse) @ slope, atol=1e-4)


def test_patches_agree_with_scipy():
    volume, rng = phantom(3).volume, np.random.default_rng(0)
    centres, offsets = phantom(3).mesh.points[:50], rng.uniform(-1, 1, (9, 3))
    axes = np.array([random_rotation(3, 5, rng) for _ in centres])
    found = Grid.of_volume(volume, Frame.of_volume(volume)).patches(centres, axes, offsets)
    index = apply_affine(volume.ras_to_ijk, centres[:, None] + offsets @ axes)
    np.testing.assert_allclose(found, map_coordinates(volume.array, np.moveaxis(index, -1, 0), order=1), atol=0.01)
