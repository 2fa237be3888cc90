"""What a clustering of components has learnt: how to scale attributes, and the prototypes."""

import numpy as np

from voxsift import clustering
from voxsift.attributes import ATTRIBUTES, offered
from voxsift.errors import InputError
from voxsift.scan import Array
from voxsift.settings import MAX_CLUSTERS, ComponentSettings
from voxsift.value import Value

EMPHASIS = {"elongation": 0.2, "flatness": 0.3, "sparseness": 0.125}
"""The balanced scaling. These three vary with how a vessel happens to bend and fork, so at full weight
they scatter one kind of structure over several clusters."""


def default_attributes(ndim: int) -> list[str]:
    names = "volume", "non_compactness", "elongation", "flatness", "sparseness"
    return [name for name in names if name in offered(ndim)]


class Axis(Value, frozen=True):
    """One coordinate of the clustered space: (attribute, or its logarithm, - `centre`) / `scale`."""

    attribute: str
    log: bool
    centre: float
    scale: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.attribute in ATTRIBUTES and np.isfinite(self.centre) and 0 < self.scale < np.inf):
            raise InputError(f"The attribute {self.attribute!r} is unknown, or its values cannot be scaled.")

    @classmethod
    def fitted(cls, name: str, values: Array, weights: Array, scaling: str, ndim: int) -> "Axis":
        log = scaling in ("log", "balanced") and ATTRIBUTES[name].kind != "grey"
        if scaling == "raw" or not len(values):
            return cls(name, log, 0.0, 1.0)
        values = np.log(values) if log else values
        centre = np.average(values, weights=weights)
        spread = np.sqrt(np.average(np.square(values - centre), weights=weights))
        # An attribute that varies by rounding alone must not be blown up to unit variance.
        spread = spread if spread > 1e-9 * (1 if log else abs(centre)) else 1.0
        emphasis = EMPHASIS.get(name, 1) if scaling == "balanced" and ndim == 3 else 1
        return cls(name, log, centre, spread / emphasis)

    def forward(self, values: Array) -> Array:
        return ((np.log(values) if self.log else values) - self.centre) / self.scale

    def back(self, coordinate: float) -> float:
        value = coordinate * self.scale + self.centre
        return float(np.exp(value)) if self.log else value


class Partition(Value, frozen=True):
    """Prototypes, and for each the number of its cluster and its scale for typicality."""

    prototypes: tuple[tuple[float, ...], ...]
    numbers: tuple[int, ...]
    gamma: tuple[float, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not len(self.prototypes) == len(self.numbers) == len(self.gamma):
            raise InputError("Each prototype needs one cluster number and one γ.")
        if not all(0 <= number < MAX_CLUSTERS for number in self.numbers):
            raise InputError(f"There can be at most {MAX_CLUSTERS} clusters.")


class Split(Value, frozen=True):
    """A cluster divided further, on request into `parts`."""

    cluster: int
    parts: int
    partition: Partition


class Model(Value, frozen=True):
    """Enough to give any component its cluster. Specks, if `speck_size` is not 0, are cluster 0."""

    speck_size: int
    axes: tuple[Axis, ...]
    partition: Partition
    spread: float
    """The mean squared distance to the prototypes, on the scan that they were fitted to."""
    splits: tuple[Split, ...] = ()

    @property
    def partitions(self) -> tuple[Partition, ...]:
        """The first clustering, then each split."""
        return self.partition, *(split.partition for split in self.splits)

    @property
    def clusters(self) -> int:
        return 1 + max((number for partition in self.partitions for number in partition.numbers), default=0)


def fit_partition(
    points: Array,
    weights: Array,
    volumes: Array,
    numbers: list[int],
    method: str,
    settings: ComponentSettings,
) -> Partition:
    """Cluster `points` into at most `len(numbers)` clusters, which take those numbers in order of size."""
    if not len(points):
        return Partition((), (), ())
    keywords = settings.keywords(method)
    keywords["max_clusters" if method == "mean_shift" else "clusters"] = len(numbers)
    if method in ("fcm", "pfcm"):
        keywords["tolerance"] = 1e-4  # further digits double the time, and move hardly a component
    fit = getattr(clustering, method)(points, weights=weights, **keywords)
    labels, distances = clustering.nearest(points, fit.prototypes)
    used = np.flatnonzero(mass := np.bincount(labels, weights, len(fit.prototypes)))

    def means(values: Array) -> Array:
        return np.bincount(labels, weights * values)[used] / mass[used]

    order = np.argsort(means(np.log(volumes)), kind="stable")
    gamma = means(distances) if fit.gamma is None else fit.gamma[used]
    return Partition(fit.prototypes[used][order].tolist(), tuple(numbers[: len(used)]), gamma[order].tolist())
