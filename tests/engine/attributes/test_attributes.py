import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import naive
import voxsift as vs
from voxsift.attributes import offered, surface


def radial_moment(points, spacing, beta):
    """Gauss-Legendre quadrature over each voxel's box is exact for this polynomial."""
    ndim = len(spacing)
    abscissae, weights = np.polynomial.legendre.leggauss(6)
    offsets = np.array(list(product(abscissae / 2, repeat=ndim))) * spacing
    shares = np.prod(list(product(weights / 2, repeat=ndim)), axis=1) * spacing.prod()
    moment = ((((points - points.mean(0))[:, None] + offsets) ** 2).sum(2) ** beta * shares).sum()
    volume, q = len(points) * spacing.prod(), 2 * beta + ndim
    if ndim == 2:
        return volume / (math.pi * (q * moment / (2 * math.pi)) ** (2 / q))
    return 3 * volume / (q ** (3 / q) * (4 * math.pi) ** (2 * beta / q) * moment ** (3 / q))


def surface_area(mask, spacing, connectivity):
    """The table, summed over all cells of the mask alone."""
    ndim, scale = mask.ndim, spacing.prod() ** (1 / mask.ndim)
    table = surface.cell_areas(np.pad(spacing / scale, (3 - ndim, 0)), ndim, connectivity)
    cells = np.lib.stride_tricks.sliding_window_view(np.pad(mask, 1), (2,) * ndim).reshape(-1, 2**ndim)
    return table[cells @ 2 ** np.arange(2**ndim)].sum() / 2**26 * scale ** (ndim - 1)


def brute_force(mask, image, spacing, connectivity, dark, parent_level):
    ndim, points = mask.ndim, np.argwhere(mask) * spacing
    volume, centred = mask.sum() * spacing.prod(), points - points.mean(0)
    tensor = centred.T @ centred * spacing.prod() + np.diag(volume * spacing**2 / 12)
    e = np.linalg.eigvalsh(tensor)[::-1]
    area, grey = surface_area(mask, spacing, connectivity), image[mask].astype(float)
    values = {
        "volume": volume,
        "boundary_voxels": (mask & ~ndimage.binary_erosion(mask)).sum(),
        "surface_area": area,
        "non_compactness": e.sum() / volume ** (1 + 2 / ndim),
        "elongation": e[0] / e[1],
        "level": grey.max() if dark else grey.min(),
        "contrast": np.abs(grey - parent_level).max(),
        "mean": grey.mean(),
        "radial_moment": radial_moment(points, spacing, 1),
    }
    values |= {f"radial_moment_{beta}": radial_moment(points, spacing, beta) for beta in range(2, 6)}
    values |= {
        f"extent_{n}": v for n, v in zip("xyz", (np.ptp(points, axis=0) + spacing)[::-1], strict=False)
    }
    if ndim == 3:
        values["flatness"] = e[1] / e[2]
        values["sparseness"] = math.pi * np.sqrt(20 * e / volume).prod() / (6 * volume)
        values["sphericity"] = math.pi ** (1 / 3) * (6 * volume) ** (2 / 3) / area
    else:
        values["sparseness"] = math.pi * np.sqrt(16 * e / volume).prod() / (4 * volume)
        values["sphericity"] = 2 * math.sqrt(math.pi * volume) / area
    return values


@given(naive.images(side=5), st.lists(st.floats(0.1, 5), min_size=3, max_size=3), st.sampled_from([1, 3]))
def test_every_attribute_equals_brute_force(set_threads, case, spacing, threads):
    set_threads(threads)
    image, connectivity, dark = case
    spacing = np.array(spacing[: image.ndim])
    tree = vs.max_tree(vs.Scan(image, spacing), connectivity, dark)
    parent, level, _, masks = naive.tree(*case)
    for node, mask in enumerate(masks):
        expected = brute_force(mask, image, spacing, connectivity, dark, float(level[parent[node]]))
        assert {name: tree.attribute(name)[node] for name in offered(image.ndim)} == pytest.approx(expected)


@given(naive.images())
def test_pruning_keeps_sizes_and_shapes(case):
    tree = vs.max_tree(*case)
    keep = tree.voxels >= min(3, case[0].size)
    pruned, holder = tree.pruned(keep)
    np.testing.assert_array_equal(pruned.node_map, holder[tree.node_map])
    for name in offered(case[0].ndim):
        if vs.ATTRIBUTES[name].kind != "grey":
            np.testing.assert_allclose(pruned.attribute(name), tree.attribute(name)[keep])


def measured(mask, spacing=None):
    tree = vs.max_tree(vs.Scan(np.pad(mask, 1), spacing))
    return {name: tree.attribute(name)[1] for name in offered(mask.ndim)}


@pytest.mark.parametrize("spacing", [(1, 1, 1), (3, 1, 1), (1, 1), (0.5, 1)])
def test_a_ball(spacing):
    grid = np.meshgrid(*(np.arange(-21.3, 22, step) for step in spacing), indexing="ij")
    ball = measured(np.linalg.norm(grid, axis=0) <= 20, spacing)
    solid = len(spacing) == 3
    assert ball["surface_area"] == pytest.approx(1600 * math.pi if solid else 40 * math.pi, rel=0.02)
    assert ball["non_compactness"] == pytest.approx(0.2309 if solid else 0.1592, rel=0.01)
    for name in "elongation", "sparseness", "sphericity", "radial_moment", "radial_moment_5":
        assert ball[name] == pytest.approx(1, rel=0.02)


def test_boxes():
    assert measured(np.ones((1, 1, 1), bool))["non_compactness"] == pytest.approx(0.25)
    assert measured(np.ones((6, 6, 6), bool))["non_compactness"] == pytest.approx(0.25)
    box = measured(np.ones((2, 12, 4), bool))
    assert (box["elongation"], box["flatness"]) == pytest.approx((9, 4))


def test_a_long_diagonal_line_keeps_its_small_axes():
    tree = vs.max_tree(np.eye(150, dtype=bool)[:, :, None] & np.eye(150, dtype=bool), 26)
    assert tree.attribute("flatness")[1] == pytest.approx(1, abs=1e-9)


def test_a_shift_of_a_thousand_voxels_changes_nothing():
    blob = np.random.default_rng(0).random((5, 5, 5)) < 0.9
    assert measured(np.pad(blob, ((0, 0), (0, 0), (1000, 0)))) == pytest.approx(measured(blob), rel=1e-9)


def test_beta_picks_a_radial_moment():
    tree = vs.max_tree([[0, 1, 1]])
    assert tree.attribute("radial_moment", beta=4) is tree.attribute("radial_moment_4")
    assert tree.attribute("radial_moment", beta=1) is tree.attribute("radial_moment")


@pytest.mark.parametrize("name", ["flatness", "extent_z", "colour"])
def test_what_2d_lacks_is_refused(name):
    with pytest.raises(vs.InputError, match=name):
        vs.max_tree([[0, 1]]).attribute(name)
