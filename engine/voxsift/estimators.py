"""scikit-learn estimators for FCM and PFCM. They need the `estimators` extra."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from voxsift import clustering
from voxsift.clustering.assignment import squared_distances
from voxsift.clustering.fuzzy import MAX_ITERATIONS, TOLERANCE
from voxsift.scan import Array

try:
    from sklearn.base import BaseEstimator, ClusterMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "voxsift.estimators needs scikit-learn 1.6 or later: pip install 'voxsift[estimators]'"
    ) from error

__all__ = ["FCM", "PFCM"]

_FLOATS = [np.float64, np.float32]


class FCM(ClusterMixin, BaseEstimator):
    """Fuzzy c-means: `voxsift.clustering.fcm` under scikit-learn's names.

    Fitting sets `cluster_centers_`, `labels_`, `gamma_`, `K_`, `objective_` and `n_iter_`.
    """

    _method = staticmethod(clustering.fcm)

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        m: float = 2.0,
        init: ArrayLike | None = None,
        max_iter: int = MAX_ITERATIONS,
        tol: float = TOLERANCE,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters, self.m, self.init = n_clusters, m, init
        self.max_iter, self.tol, self.random_state = max_iter, tol, random_state

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the prototypes. `y` is ignored."""
        settings = self.get_params()
        state = settings.pop("random_state")
        fit = self._method(
            validate_data(self, X, dtype=_FLOATS),
            settings.pop("n_clusters"),
            weights=sample_weight,
            seed=int(state) if isinstance(state, Integral) else check_random_state(state).randint(2**31 - 1),
            max_iterations=settings.pop("max_iter"),
            tolerance=settings.pop("tol"),
            **settings,
        )
        self.cluster_centers_, self.labels_, self.gamma_ = fit.prototypes, fit.labels, fit.gamma
        self.K_, self.objective_, self.n_iter_ = fit.K, fit.objective, fit.iterations
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Each point's cluster of largest membership."""
        return clustering.nearest(self._checked(X), self.cluster_centers_)[0]

    def predict_proba(self, X: ArrayLike) -> Array:
        """(n, c) memberships. Each row sums to 1."""
        return clustering.membership(self._checked(X), self.cluster_centers_, self.m)

    def _checked(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, dtype=_FLOATS, reset=False)


class PFCM(FCM):
    """Possibilistic fuzzy c-means: `voxsift.clustering.pfcm` under scikit-learn's names."""

    _method = staticmethod(clustering.pfcm)

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        a: float = 1.0,
        b: float = 2.0,
        m: float = 2.0,
        eta: float = 2.0,
        K: float | None = None,
        init: ArrayLike | None = None,
        max_iter: int = MAX_ITERATIONS,
        tol: float = TOLERANCE,
        random_state: Any = 0,
    ) -> None:
        super().__init__(n_clusters, m=m, init=init, max_iter=max_iter, tol=tol, random_state=random_state)
        self.a, self.b, self.eta, self.K = a, b, eta, K

    def typicality(self, X: ArrayLike) -> Array:
        """(n, c) typicalities."""
        distances = squared_distances(self._checked(X), self.cluster_centers_)
        return clustering.typicality(distances, np.asarray(self.gamma_), self.b, self.eta)

    def score_samples(self, X: ArrayLike) -> Array:
        """Each point's typicality for its own cluster. Low values mark outliers."""
        labels, distances = clustering.nearest(self._checked(X), self.cluster_centers_)
        return clustering.typicality(distances, np.asarray(self.gamma_)[labels], self.b, self.eta)
