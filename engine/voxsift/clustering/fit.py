"""The result of a clustering."""

from dataclasses import dataclass, field
from functools import cached_property

from voxsift.clustering import assignment
from voxsift.errors import InputError
from voxsift.limits import require_memory
from voxsift.scan import Array


@dataclass(frozen=True, eq=False)
class Fit:
    """Prototypes, and how the points relate to them."""

    points: Array = field(repr=False)
    """(n, d). It may share memory with the caller's array."""
    prototypes: Array
    """(c, d) float64. There can be fewer than were asked for."""
    labels: Array = field(repr=False)
    """Each point's nearest prototype, as `nearest` gives it."""
    iterations: int
    """Updates of the prototypes on all the points, over all stages of the fit."""
    objective: float
    """What the method minimises. For mean shift, the weighted sum of squared distances to the modes."""
    gamma: Array | None = None
    """Each cluster's scale for typicality. None for k-means and mean shift."""
    K: float | None = None
    """The factor on γ that the fit used; 0 where the collapse guard kept the prototypes of FCM."""
    bandwidth: float | None = None
    m: float = 2.0
    b: float = 2.0
    eta: float = 2.0

    @cached_property
    def membership(self) -> Array:
        """(n, c) fuzzy memberships. After k-means or mean shift they are those of m = 2."""
        return assignment.membership(self.points, self.prototypes, self.m)

    @cached_property
    def typicality(self) -> Array:
        """(n, c) typicalities. After FCM they are those of PFCM's defaults, b = η = 2."""
        if self.gamma is None:
            raise InputError("k-means and mean shift give no typicality: use fcm, pfcm or pcm.")
        require_memory(24 * len(self.points) * len(self.prototypes), "The typicality matrix")
        distances = assignment.squared_distances(self.points, self.prototypes)
        return assignment.typicality(distances, self.gamma, self.b, self.eta)
