import numpy as np
import pytest
from skimage.measure import block_reduce

import voxsift as vs

TURNED = np.array([[0, 0, -1], [0.6, 0.8, 0], [0.8, -0.6, 0]])


def signed_volume(mesh):
    """Positive where the triangles face outwards."""
    return np.linalg.det(np.asarray(mesh.points, float)[mesh.regular_faces]).sum() / 6


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize("axes", [None, TURNED, -TURNED], ids=["plain", "turned", "mirrored"])
def test_the_mesh_is_closed_faces_outwards_and_lies_on_the_object(axes, smooth):
    z, y, x = np.mgrid[:30, :40, :44]
    scan = vs.Scan(np.hypot(np.hypot(z - 14, y - 22), x - 19) < 10, (2, 0.5, 0.8), (10, -20, 30), axes)
    mesh = vs.decompose(scan.crop([(2, 30), (5, 40), (3, 40)])).select(0).mesh(smooth)
    assert mesh.n_open_edges == 0
    assert signed_volume(mesh) == pytest.approx(scan.data.sum() * 0.8, rel=0.02)
    assert mesh.points.mean(axis=0) == pytest.approx(scan.position((14, 22, 19)), abs=0.02)


def test_an_object_on_the_border_and_a_picture_are_closed_too():
    for mask in (np.ones((9, 9, 9), np.int16), np.ones((9, 9), bool)):
        mesh = vs.surface(mask, vs.Scan(mask).affine)
        assert mesh.n_open_edges == 0 and signed_volume(mesh) == pytest.approx(mask.size, rel=0.15)


def test_an_empty_mask_has_an_empty_mesh():
    assert vs.surface(np.zeros((3, 3, 3), bool), np.eye(4)).n_points == 0


def test_shrinking_takes_each_blocks_maximum():
    image = np.random.default_rng(0).integers(0, 99, (7, 8, 9))
    assert np.array_equal(vs.shrink(image, (2, 1, 4)), block_reduce(image, (2, 1, 4), np.max))


def test_a_surface_that_would_not_fit_in_memory_is_refused(monkeypatch):
    checkerboard = sum(np.indices((40, 40, 40))) % 2
    assert vs.triangle_count(checkerboard) == 12 * checkerboard.sum()
    monkeypatch.setattr("voxsift.limits.free_memory", lambda: 10**7)
    with pytest.raises(vs.InputError, match="Building the surface needs about"):
        vs.surface(checkerboard, np.eye(4))
