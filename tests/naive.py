"""Slow, obvious versions of the tree, to test the kernels against."""

import numpy as np
from hypothesis import strategies as st
from scipy import ndimage

REACH = {4: 1, 8: 2, 6: 1, 18: 2, 26: 3}


def tree(image, connectivity, dark=False):
    """Label every threshold set. Returns parents, levels, the node map and each node's mask."""
    structure = ndimage.generate_binary_structure(image.ndim, REACH[connectivity])
    node_map = np.zeros(image.shape, int)
    parents, levels, masks = [], [], []
    for level in np.unique(image)[:: -1 if dark else 1]:
        labels, _ = ndimage.label(image <= level if dark else image >= level, structure)
        for label in dict.fromkeys(labels[image == level]):
            mask = labels == label
            parents.append(node_map[mask][0])
            node_map[mask] = len(levels)
            levels.append(level)
            masks.append(mask)
    return np.array(parents), np.array(levels), node_map, masks


@st.composite
def images(draw, side=7, levels=(2, 4, 30)):
    """A small random image, 2D or 3D, with a connectivity for it and a polarity."""
    shape = draw(st.lists(st.integers(1, side), min_size=2, max_size=3))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    image = rng.integers(0, draw(st.sampled_from(levels)), shape).astype(np.uint8)
    return image, draw(st.sampled_from((4, 8) if len(shape) == 2 else (6, 18, 26))), draw(st.booleans())
