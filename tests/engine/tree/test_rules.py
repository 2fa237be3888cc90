from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.morphology import area_opening

import naive
import voxsift as vs

seeds = st.integers(0, 2**32)


def lineage(tree, node):
    return [node, *lineage(tree, tree.parent[node])] if node else []


def naive_filter(tree, passes, rule, k, ancestors):
    sign = -1 if tree.dark else 1
    height = sign * tree.level.astype(float)
    lines = [lineage(tree, node) for node in range(len(tree))]
    subtrees = [[other for other, line in enumerate(lines) if node in line] for node in range(len(tree))]
    out, credit = height.copy(), np.zeros(len(tree))
    for node in range(1, len(tree)):
        below = tree.parent[node]
        step = height[node] - height[below]
        leaves = [other for other in subtrees[node] if len(subtrees[other]) == 1]
        keep = {
            "min": passes[lines[node]].all(),
            "max": passes[subtrees[node]].any(),
            "branches": any(passes[leaf] and lines[leaf].index(node) <= ancestors for leaf in leaves),
            "k_flat": passes[node] and height[subtrees[node]].max() - height[below] > k,
        }.get(rule, passes[node])
        if keep:
            out[node] = out[below] + step if rule in ("subtractive", "branches", "k_flat") else height[node]
            credit[node] = k * (rule == "k_flat")
        else:
            rise = min(step, credit[below])
            out[node], credit[node] = out[below] + rise, credit[below] - rise
    return sign * out[tree.node_map]


@pytest.mark.parametrize("rule", [rule for rule in vs.RULES if rule != "viterbi"])
@given(case=naive.images(side=5), seed=seeds, k=st.integers(0, 6), ancestors=st.integers(0, 3))
def test_equals_the_naive_rule(rule, case, seed, k, ancestors):
    tree = vs.max_tree(*case)
    passes = np.random.default_rng(seed).random(len(tree)) < 0.6
    result = tree.filter(passes, rule, k=k, ancestors=ancestors)
    assert result.dtype == case[0].dtype
    np.testing.assert_array_equal(result, naive_filter(tree, passes, rule, k, ancestors))


@given(seeds)
def test_viterbi_is_the_largest_of_the_cheapest_prunings(seed):
    rng = np.random.default_rng(seed)
    tree = vs.max_tree(rng.integers(0, 6, (1, 10)))
    passes = rng.random(len(tree)) < 0.5
    candidates = (np.array([True, *keep]) for keep in product([False, True], repeat=len(tree) - 1))
    prunings = [keep for keep in candidates if keep[tree.parent[keep]].all()]
    best = min(prunings, key=lambda keep: ((keep != passes)[1:].sum(), -keep.sum()))
    np.testing.assert_array_equal(tree.filter(passes, "viterbi"), tree.filter(best, "direct"))


@pytest.mark.parametrize("rule", vs.RULES)
@given(case=naive.images(), seed=seeds)
def test_laws_on_floats(rule, case, seed):
    rng = np.random.default_rng(seed)
    image = (rng.normal(size=30) * 10.0 ** rng.integers(-6, 6, 30))[case[0]]
    tree = vs.max_tree(image, *case[1:])
    np.testing.assert_array_equal(tree.filter(np.ones(len(tree), bool), rule, ancestors=30), image)
    result = tree.filter(rng.random(len(tree)) < 0.5, rule, k=0.1)
    assert (result >= image if tree.dark else result <= image).all()
    for axis in range(image.ndim):
        assert (np.diff(result, axis=axis)[np.diff(image, axis=axis) == 0] == 0).all()


@given(naive.images(), seeds)
def test_k_flat_at_zero_is_subtractive(case, seed):
    tree = vs.max_tree(*case)
    passes = np.random.default_rng(seed).random(len(tree)) < 0.5
    np.testing.assert_array_equal(tree.filter(passes, "k_flat", k=0), tree.filter(passes))


@pytest.mark.parametrize("rule", ["direct", "subtractive", "min", "max"])
@pytest.mark.parametrize(("shape", "connectivity"), [((30, 31), 4), ((30, 31), 8), ((9, 10, 11), 6)])
def test_a_volume_threshold_is_the_area_opening(rule, shape, connectivity):
    image = np.random.default_rng(3).integers(0, 40, shape).astype(np.uint8)
    tree = vs.max_tree(image, connectivity)
    expected = area_opening(image, 12, naive.REACH[connectivity])
    np.testing.assert_array_equal(tree.filter(tree.attribute("volume") >= 12, rule), expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda tree: tree.filter([True]),
        lambda tree: tree.filter([1, 0]),
        lambda tree: tree.filter([True, True], "median"),
        lambda tree: tree.filter([True, True], "k_flat", k=-1),
    ],
)
def test_bad_filters_are_refused(call):
    with pytest.raises(vs.InputError):
        call(vs.max_tree([[0, 1]]))
