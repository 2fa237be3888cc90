import importlib
import sys

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import parametrize_with_checks

from voxsift.clustering import pfcm
from voxsift.estimators import FCM, PFCM


@parametrize_with_checks([FCM(), PFCM()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_pfcm_equals_the_function():
    points, settings = load_iris().data, {"a": 2, "b": 3, "m": 1.5, "eta": 2.5, "K": 0.7}
    model, fit = PFCM(3, random_state=4, **settings).fit(points), pfcm(points, 3, seed=4, **settings)
    np.testing.assert_array_equal(model.predict(points), fit.labels)
    np.testing.assert_array_equal(model.predict_proba(points), fit.membership)
    np.testing.assert_array_equal(model.typicality(points), fit.typicality)
    np.testing.assert_allclose(model.score_samples(points), fit.typicality[range(150), fit.labels])


@pytest.mark.parametrize("state", [None, np.random.RandomState(0)])
def test_takes_any_random_state(state):
    assert FCM(3, random_state=state).fit(load_iris().data).objective_ == pytest.approx(60.50571)


def test_names_the_extra_when_scikit_learn_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    monkeypatch.delitem(sys.modules, "voxsift.estimators")
    with pytest.raises(ImportError, match=r"voxsift\[estimators\]"):
        importlib.import_module("voxsift.estimators")
