"""Criteria: small expressions that say which items to keep. Join them with `&`, `|` and `~`."""

import functools
import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Literal

import msgspec
import numpy as np

from voxsift.errors import InputError
from voxsift.parallel import kernel
from voxsift.scan import Array
from voxsift.settings import plain
from voxsift.tree.passes import under
from voxsift.value import Value

if TYPE_CHECKING:
    from voxsift.analysis import Analysis

SIDES = ("dark", "typical", "bright")
_fields = functools.cache(msgspec.structs.fields)


class Criterion(Value, frozen=True, tag_field="is", tag=str.lower):
    def __post_init__(self) -> None:
        super().__post_init__()
        for field in _fields(type(self)):
            try:
                msgspec.convert(getattr(self, field.name), field.type)
            except msgspec.ValidationError as error:
                raise InputError(
                    f"The {field.name} of {type(self).__name__} cannot be used: {error}."
                ) from error

    def passes(self, analysis: "Analysis") -> Array:
        """One boolean for each item."""
        raise NotImplementedError

    def narrow(self, analysis: "Analysis", passes: Array) -> None:
        """Clear the items of `passes` that fail."""
        passes &= self.passes(analysis)

    def leaves(self) -> Iterator["Criterion"]:
        """The criteria that this one is made of."""
        yield self

    def __and__(self, other: "Criterion") -> "AllOf":
        return AllOf((*conjuncts(self), *conjuncts(other)))

    def __or__(self, other: "Criterion") -> "AnyOf":
        return AnyOf((self, other))

    def __invert__(self) -> "Criterion":
        return self.criterion if isinstance(self, Not) else Not(self)


class AllOf(Criterion, frozen=True):
    """Every one of `criteria`. With none, everything passes."""

    criteria: tuple["AnyCriterion", ...] = ()

    def passes(self, analysis: "Analysis") -> Array:
        passes = np.ones(len(analysis.item_labels), bool)
        for criterion in sorted(self.criteria, key=lambda part: isinstance(part, Range)):
            criterion.narrow(analysis, passes)
        return passes

    def leaves(self) -> Iterator[Criterion]:
        for criterion in self.criteria:
            yield from criterion.leaves()


class AnyOf(AllOf, frozen=True):
    """At least one of `criteria` (paper A, eq. 16)."""

    def passes(self, analysis: "Analysis") -> Array:
        return ~AllOf(tuple(~criterion for criterion in self.criteria)).passes(analysis)


class Not(Criterion, frozen=True):
    criterion: "AnyCriterion"

    def passes(self, analysis: "Analysis") -> Array:
        return ~self.criterion.passes(analysis)

    def leaves(self) -> Iterator[Criterion]:
        yield from self.criterion.leaves()


class Clusters(Criterion, frozen=True):
    """In one of the clusters with these numbers (paper A, eq. 19)."""

    numbers: tuple[int, ...]

    def passes(self, analysis: "Analysis") -> Array:
        analysis.check_clusters(self.numbers)
        return np.isin(analysis.item_labels, np.array(self.numbers, analysis.item_labels.dtype), kind="sort")


class Subgroups(Criterion, frozen=True):
    """In one of these sub-groups of a sub-segmentation: (cluster, "dark", "typical" or "bright")."""

    groups: tuple[tuple[int, str], ...]

    def passes(self, analysis: "Analysis") -> Array:
        if len(analysis.cards) != len(SIDES) * len(analysis):
            raise InputError("Only a sub-segmentation has sub-groups.")
        analysis.check_clusters(cluster for cluster, _ in self.groups)
        if any(side not in SIDES for _, side in self.groups):
            raise InputError("A sub-group is dark, typical or bright.")
        return np.isin(
            analysis.item_cards, [3 * cluster + SIDES.index(side) for cluster, side in self.groups]
        )


class Range(Criterion, frozen=True):
    """`low` ≤ attribute ≤ `high` (paper A, eq. 13). Either end may be left open."""

    attribute: str
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        low, high = self._ends()
        if not (low <= high and low < math.inf and high > -math.inf):
            raise InputError(f"The range of {self.attribute} from {self.low} to {self.high} is empty.")
        for name, end in ("low", low), ("high", high):
            msgspec.structs.force_setattr(self, name, end if math.isfinite(end) else None)

    def _ends(self) -> tuple[float, float]:
        return -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high

    def passes(self, analysis: "Analysis") -> Array:
        return self._holds(analysis.attribute(self.attribute))

    def narrow(self, analysis: "Analysis", passes: Array) -> None:
        """After a tick few nodes are left, and measuring them spares measuring millions of specks."""
        items = np.flatnonzero(passes) if np.count_nonzero(passes) < len(passes) // 4 else None
        passes[... if items is None else items] &= self._holds(analysis.attribute(self.attribute, items))

    def _holds(self, values: Array) -> Array:
        low, high = self._ends()
        if self.high is None:
            return values >= low
        return values <= high if self.low is None else (values >= low) & (values <= high)


class Polygon(Criterion, frozen=True):
    """Inside a polygon in the plane of attributes `x` and `y`. Its edges are straight on the axes given."""

    x: str
    y: str
    corners: tuple[tuple[float, float], ...]
    log: tuple[bool, bool] = (False, False)

    def passes(self, analysis: "Analysis") -> Array:
        corners = np.array(self.corners, float)
        if len(corners) < 3 or not np.isfinite(corners).all():
            raise InputError("A polygon needs at least three finite corners.")
        values = [analysis.attribute(name) for name in (self.x, self.y)]
        low, high = corners.min(axis=0), corners.max(axis=0)
        if (low[list(self.log)] <= 0).any():
            raise InputError("On a logarithmic axis a polygon's corners must be positive.")
        passes = (
            (values[0] >= low[0]) & (values[0] <= high[0]) & (values[1] >= low[1]) & (values[1] <= high[1])
        )
        points = [column[passes] for column in values]
        for axis in np.flatnonzero(self.log):
            points[axis], corners[:, axis] = np.log(points[axis]), np.log(corners[:, axis])
        inside = np.zeros(len(points[0]), bool)
        _cross_edges(*points, corners, inside)
        passes[passes.copy()] = inside
        return passes


class Near(Criterion, frozen=True):
    """Within `radius` of a `reference` vector of attributes (paper A, eq. 18); `~Near` is eq. 17.

    Euclidean distance is counted in units of `scale`, after a logarithm if `log`. Mahalanobis distance
    uses the covariance of the items. Components below `min_voxels` are left out.
    """

    reference: dict[str, float]
    radius: float = 1.0
    metric: Literal["euclidean", "mahalanobis"] = "euclidean"
    scale: dict[str, float] | None = None
    log: bool = False
    min_voxels: int = 0

    def passes(self, analysis: "Analysis") -> Array:
        names = list(self.reference)
        reference = np.array([self.reference[name] for name in names], float)
        scale = np.array([(self.scale or {}).get(name, 1) for name in names], float)
        if not (names and np.isfinite(reference).all() and (scale > 0).all() and 0 <= self.radius < math.inf):
            raise InputError("Near needs a finite reference, positive scales and a radius of at least 0.")
        passes = np.ones(len(analysis.item_labels), bool)
        if self.min_voxels:
            passes = analysis.as_components().tree.voxels >= self.min_voxels
        items = np.flatnonzero(passes)
        offsets = np.array([analysis.attribute(name, items) for name in names])
        if self.log and min(offsets.min(initial=1), reference.min()) <= 0:
            raise InputError("Near cannot take the logarithm of attributes that are not positive.")
        offsets = np.log(offsets / reference[:, None]) if self.log else offsets - reference[:, None]
        if self.metric == "mahalanobis" and len(items):
            # Unit variances first, or the pseudo-inverse would drop an attribute for its small unit.
            offsets /= np.where((spread := offsets.std(axis=1)) > 0, spread, 1)[:, None]
            precision = np.linalg.pinv(np.atleast_2d(np.cov(offsets, bias=True)))
            passes[items] = (offsets * (precision @ offsets)).sum(axis=0) <= self.radius * self.radius
        else:
            passes[items] = np.square(offsets / scale[:, None]).sum(axis=0) <= self.radius * self.radius
        return passes


class Membership(Criterion, frozen=True):
    """Membership ≥ `epsilon` (paper A, eq. 21), of one of `clusters` or else of the item's own cluster."""

    epsilon: float
    clusters: tuple[int, ...] | None = None

    def passes(self, analysis: "Analysis") -> Array:
        _check_fraction("epsilon", self.epsilon)
        if self.clusters is None:
            return analysis.own_membership() >= self.epsilon
        analysis.check_clusters(self.clusters)
        passes = np.zeros(len(analysis.item_labels), bool)
        for cluster in self.clusters:
            passes |= analysis.item_membership(cluster) >= self.epsilon
        return passes


class Atypical(Criterion, frozen=True):
    """Typicality for the item's own cluster below `alpha`: one number, or one for each cluster."""

    alpha: float | tuple[float, ...]

    def passes(self, analysis: "Analysis") -> Array:
        _check_fraction("alpha", self.alpha)
        return analysis.item_typicality < analysis.per_cluster(self.alpha)


class Structure(Criterion, frozen=True):
    """The one structure at `voxel`, taken `step` sizes larger or, if negative, smaller."""

    voxel: tuple[int, ...]
    step: int = 0

    def passes(self, analysis: "Analysis") -> Array:
        parts = analysis.as_components()
        node = np.zeros(len(parts.tree), bool)
        node[parts.structure_at(self.voxel, self.step)] = True
        node[0] = False  # the background is no structure
        return under(parts.tree.parent, node)


if TYPE_CHECKING:
    AnyCriterion = Criterion
else:  # msgspec needs the classes listed, to read them from a recipe
    AnyCriterion = (
        AllOf
        | AnyOf
        | Not
        | Clusters
        | Subgroups
        | Range
        | Polygon
        | Near
        | Membership
        | Atypical
        | Structure
    )


def as_criterion(choice: Criterion | Iterable[int] | int) -> Criterion:
    """A criterion as it is, or cluster numbers as `Clusters`."""
    if isinstance(choice, Criterion):
        return choice
    choice = plain(choice)
    numbers = plain(list(choice)) if isinstance(choice, Iterable) else [choice]
    if not all(type(number) is int for number in numbers):
        raise InputError("Select by cluster numbers or a criterion. For booleans over nodes use tree.filter.")
    return Clusters(tuple(numbers))


def conjuncts(criterion: Criterion) -> tuple[Criterion, ...]:
    """The criteria whose intersection this one is."""
    return criterion.criteria if type(criterion) is AllOf else (criterion,)


def _check_fraction(name: str, value: float | tuple[float, ...]) -> None:
    if not all(0 <= part <= 1 for part in np.ravel(value)):
        raise InputError(f"{name} must lie between 0 and 1, not {value}.")


@kernel
def _cross_edges(x: Array, y: Array, corners: Array, inside: Array) -> None:
    """The even-odd rule: flip a point each time a ray from it crosses an edge."""
    for edge in range(len(corners)):
        x0, y0, x1, y1 = corners[edge - 1, 0], corners[edge - 1, 1], corners[edge, 0], corners[edge, 1]
        slope = (x1 - x0) / (y1 - y0)
        for point in range(len(x)):
            inside[point] ^= ((y0 > y[point]) != (y1 > y[point])) & (x[point] < x0 + (y[point] - y0) * slope)
