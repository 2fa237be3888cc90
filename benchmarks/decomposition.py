"""`decompose` with the image of every cluster, beside the same method in Higra, NumPy and scikit-learn."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import combinations_with_replacement

import higra
import numpy as np
from sklearn.cluster import KMeans

import voxsift as vs
from benchmarks.inputs import SCANS, Inputs
from benchmarks.rows import Line, agree, row, timed
from benchmarks.trees import higra_tree
from voxsift.components.decomposition import SPECK_SIZES
from voxsift.components.model import EMPHASIS, default_attributes
from voxsift.scan import Array


@row
def decompose(inputs: Inputs) -> Iterator[Line]:
    for name in SCANS:
        image = inputs.scan(name)
        ours, (found, images) = timed(partial(_with_voxsift, image))
        theirs, (attributes, spread, peer_images) = timed(partial(_with_peers, image, len(found)))
        for attribute, values in zip(default_attributes(3), attributes, strict=True):
            own = found.attribute(attribute, found.nodes.large[1:])
            agree(np.allclose(np.sort(own), np.sort(values), rtol=1e-4), f"The values of {attribute}")
        agree(np.array_equal(images[0], peer_images[0]), "The images of the specks")
        agree(np.array_equal(np.sum(images, axis=0), np.sum(peer_images, axis=0)), "The sums of the images")
        agree(found.spread < 1.05 * spread, "The inertias")
        note = f"inertia {found.spread / spread:.3f} of the peer's"
        peers = "Higra + NumPy + scikit-learn"
        yield Line(f"`decompose` and {len(found)} images", name, ours, peers, theirs, 15, 30, note=note)


def _with_voxsift(image: Array) -> tuple[vs.Decomposition, list[Array]]:
    found = vs.decompose(image)
    return found, [found.image(cluster) for cluster in range(len(found))]


def _with_peers(image: Array, clusters: int) -> tuple[Array, float, list[Array]]:
    """The large components' attributes, their mean squared distance to the prototypes, and the images."""
    full, levels = higra_tree(image)
    node_map, parent = np.split(full.parents() - image.size, [image.size])
    levels, count = levels[image.size :].astype(np.int32), len(parent)
    # One leaf for each node in place of one for each voxel makes Higra's passes far cheaper.
    tree = higra.Tree(np.concatenate([np.arange(count), parent]) + count)
    voxels, attributes, large = _attributes(tree, node_map, image.shape)

    steps = levels - levels[parent]
    weights, points = steps[large] * np.sqrt(voxels[large]), np.log(attributes.T)
    points -= np.average(points, axis=0, weights=weights)
    points /= np.sqrt(np.average(points**2, axis=0, weights=weights))
    points *= [EMPHASIS.get(name, 1) for name in default_attributes(3)]
    fit = KMeans(clusters - 1, random_state=0).fit(points.astype(np.float32), sample_weight=weights)
    labels = np.zeros(count, np.int8)
    labels[large] = fit.labels_ + 1

    images = []
    for cluster in range(clusters):
        rises = np.concatenate([np.zeros(count, np.int32), steps * (labels == cluster)])
        heights = higra.propagate_sequential_and_accumulate(tree, rises, higra.Accumulators.sum)[count:]
        images.append((heights + levels[-1]).astype(image.dtype).take(node_map).reshape(image.shape))
    return attributes, fit.inertia_ / weights.sum(), images


def _attributes(tree: higra.Tree, node_map: Array, shape: tuple[int, ...]) -> tuple[Array, Array, Array]:
    """Every node's volume, the default attributes of the large nodes, and which nodes those are."""

    def total(weights: Array | None) -> Array:
        own = np.bincount(node_map, None if weights is None else np.broadcast_to(weights, shape).ravel())
        return higra.accumulate_sequential(tree, own, higra.Accumulators.sum)[len(own) :]

    voxels = total(None)
    large = np.flatnonzero(voxels[:-1] > SPECK_SIZES[3])  # the root comes last
    volume, axes = voxels[large], np.indices(shape, float, sparse=True)
    centroid = [total(axis)[large] / volume for axis in axes]
    tensor = np.zeros((len(large), 3, 3)) + np.eye(3) / 12
    for i, j in combinations_with_replacement(range(3), 2):
        tensor[:, j, i] += total(axes[i] * axes[j])[large] / volume - centroid[i] * centroid[j]
    low, middle, high = np.linalg.eigvalsh(tensor).T
    sparseness = math.pi / 6 * np.sqrt(20**3 * low * middle * high) / volume
    shapes = (low + middle + high) / volume ** (2 / 3), high / middle, middle / low, sparseness
    return voxels, np.array([volume, *shapes]), large
