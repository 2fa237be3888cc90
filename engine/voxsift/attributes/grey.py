"""Attributes of a component's grey values."""

from typing import TYPE_CHECKING

import numpy as np

from voxsift.attributes.table import attribute
from voxsift.scan import Array
from voxsift.tree.passes import sum_up
from voxsift.tree.rules import contrasts

if TYPE_CHECKING:
    from voxsift.tree.maxtree import MaxTree


@attribute("grey")
def level(tree: "MaxTree") -> Array:
    """The threshold at which it appears."""
    if tree.level.dtype.kind == "f":
        return -tree.heights if tree.dark else tree.heights
    return tree.level.astype(float)


@attribute("grey")
def contrast(tree: "MaxTree") -> Array:
    """How far its peak stands out from the component around it."""
    return contrasts(tree).astype(float)


@attribute("grey")
def mean(tree: "MaxTree") -> Array:
    """The mean grey value of its voxels."""
    total = tree.attribute("level") * tree.owned
    sum_up(tree.parent, total[:, None])
    return np.divide(total, tree.voxels, out=total)
