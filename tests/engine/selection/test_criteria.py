import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import distance
from skimage.measure import points_in_poly

import voxsift as vs


@pytest.fixture(scope="module")
def parts():
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(20, 24, 28)), 1.2)
    return vs.decompose(vs.Scan((field * 400).astype(np.int16), (2, 0.5, 0.7)), method="fcm", clusters=4)


def columns(parts, *names):
    return np.column_stack([parts.tree.attribute(name) for name in names])


def assert_passes(criterion, parts, expected):
    assert 0 < np.count_nonzero(expected) < len(expected)
    assert np.array_equal(criterion.passes(parts), expected)
    for rule in vs.RULES:
        image = parts.image(criterion, rule=rule, k=5, ancestors=3)
        assert np.array_equal(image, parts.tree.filter(expected, rule, k=5, ancestors=3))
    recipe = parts.select(criterion).recipe
    assert vs.Recipe.from_json(recipe.to_json()).steps[-1].criterion == criterion


def test_ranges_include_their_ends(parts):
    level = parts.tree.level
    assert_passes(vs.Range("level", 3, 20), parts, (level >= 3) & (level <= 20))
    assert_passes(vs.Range("level", np.int16(3), np.inf), parts, level >= 3)
    assert_passes(vs.Range("level", high=np.float32(20)), parts, level <= 20)
    assert vs.Range("level").passes(parts).all()


def test_and_or_and_not(parts):
    one, other = vs.Clusters(np.array([1, 3])), vs.Range("elongation", 2)
    a, b = (parts.labels == 1) | (parts.labels == 3), parts.tree.attribute("elongation") >= 2
    for criterion, expected in [
        (one, a),
        (one & other, a & b),
        (one | other, a | b),
        (~(one | other) | one, ~b | a),
    ]:
        assert_passes(criterion, parts, expected)
    assert_passes((one | other) & ~one, parts, b & ~a)
    for few in (vs.Clusters([2]), vs.Range("volume", high=1) & vs.Range("level", 40)):
        assert_passes(few & other, parts, few.passes(parts) & b)
    assert ~~one == one and vs.conjuncts(one & other & ~one) == (one, other, ~one)
    assert vs.AllOf().passes(parts).all() and not vs.AnyOf().passes(parts).any()
    assert not parts.select([]).mask.any()


@pytest.mark.parametrize("log", [(False, False), (True, False), (True, True)])
def test_a_concave_polygon(parts, log):
    corners = np.array([(0.9, 1.01), (3001, 1.01), (2000, 9), (20.3, 1.9), (1.1, 7)])
    points = columns(parts, "volume", "elongation")
    expected = points_in_poly(*(np.where(log, np.log(values), values) for values in (points, corners)))
    assert_passes(vs.Polygon("volume", "elongation", corners, log), parts, expected)


def test_near_and_far(parts):
    points, reference = columns(parts, "volume", "sparseness"), {"volume": 30, "sparseness": 1.5}
    centre = np.array([[30, 1.5]])
    plain = distance.cdist(points, centre)[:, 0] <= 25
    assert_passes(vs.Near(reference, 25), parts, plain)
    assert_passes(~vs.Near(reference, 25), parts, ~plain)
    scaled = distance.cdist(np.log(points), np.log(centre), "seuclidean", V=[4, 0.25])[:, 0] <= 1
    near = vs.Near(reference, scale={"volume": 2, "sparseness": 0.5}, log=True, min_voxels=28)
    assert_passes(near, parts, scaled & (parts.tree.voxels >= 28))
    inverse = np.linalg.inv(np.cov(points.T, bias=True))
    mahalanobis = distance.cdist(points, centre, "mahalanobis", VI=inverse)[:, 0] <= 0.4
    assert_passes(vs.Near(reference, 0.4, "mahalanobis"), parts, mahalanobis)


def test_membership_and_typicality_follow_their_equations(parts):
    model, large = parts.model, np.flatnonzero(parts.labels)
    points = np.column_stack(
        [axis.forward(parts.tree.attribute(axis.attribute)[large]) for axis in model.axes]
    )
    squared = distance.cdist(points, model.partition.prototypes, "sqeuclidean")
    membership = np.zeros((len(parts.tree), 4))
    membership[parts.labels == 0, 0] = 1
    membership[large, 1:] = 1 / squared / (1 / squared).sum(axis=1, keepdims=True)
    assert_passes(vs.Membership(0.7), parts, membership.max(axis=1) >= 0.7)
    assert_passes(vs.Membership(0.3, [1, 3]), parts, membership[:, [1, 3]].max(axis=1) >= 0.3)
    typicality = np.ones(len(parts.tree))
    typicality[large] = 1 / (
        1 + 2 * squared.min(axis=1) / np.take(model.partition.gamma, squared.argmin(axis=1))
    )
    assert_passes(vs.Atypical(0.2), parts, typicality < 0.2)
    alphas = np.array([1, 0.1, 0, 0.5])
    assert_passes(vs.Atypical(alphas), parts, typicality < alphas[parts.labels])


def test_a_structure_is_one_component_with_all_that_it_holds(parts):
    voxel = np.unravel_index(parts.scan.data.argmax(), parts.scan.shape)
    labels = ndimage.label(parts.scan.data >= parts.tree.level[parts.structure_at(voxel)])[0]
    expected = np.isin(np.arange(len(parts.tree)), parts.tree.node_map[labels == labels[voxel]])
    assert_passes(vs.Structure(voxel), parts, expected)


@pytest.mark.parametrize(
    "make",
    [
        lambda: None,
        lambda: "12",
        lambda: 4,
        lambda: [1.5],
        lambda: np.array([True, False]),
        lambda: vs.Clusters(1),
        lambda: vs.Clusters([-1]),
        lambda: vs.Clusters([1]) & [2],
        lambda: vs.Clusters([1]) | None,
        lambda: vs.Range("weight", high=1),
        lambda: ~vs.Range("weight", 1),
        lambda: vs.Range("volume", 2, 1),
        lambda: vs.Range("volume", np.nan),
        lambda: vs.Range("volume", "large"),
        lambda: vs.Polygon("volume", "level", [(1, 1), (2, 2)]),
        lambda: vs.Polygon("volume", "level", [(1, 1), (2, 2), (3,)]),
        lambda: vs.Polygon("volume", "level", [(1, 1), (2, 2), (3, np.nan)]),
        lambda: vs.Polygon("volume", "level", [(1, 1), (2, 2), (3, 0)], (True, True)),
        lambda: vs.Near({}),
        lambda: vs.Near([1, 2]),
        lambda: vs.Near({"volume": 1}, metric="city"),
        lambda: vs.Near({"volume": 1}, scale={"volume": 0}),
        lambda: vs.Near({"level": 1}, log=True),
        lambda: vs.Membership(1.5),
        lambda: vs.Membership(0.5, [9]),
        lambda: vs.Atypical(np.nan),
        lambda: vs.Atypical([0.1, 0.2]),
        lambda: vs.Structure((99, 0, 0)),
        lambda: vs.Subgroups([(0, "bright")]),
    ],
)
def test_invalid_criteria_are_refused(parts, make):
    with pytest.raises(vs.InputError):
        parts.select(make())
