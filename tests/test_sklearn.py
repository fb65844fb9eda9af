"""The scikit-learn regressor."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import brute
import gaugekit as gk
from brute import close
from gaugekit.sklearn import GaugeRegressor
from gaugekit_hierarchical import WildType, additive, pairwise

SPACE = gk.SequenceSpace(gk.RNA, 5)


def test_a_grid_search_over_a_pipeline_finds_the_model(rng):
    sequences = SPACE.decode(SPACE.sample(500, rng=rng))
    y = brute.random_model(pairwise(SPACE), rng).predict(sequences)
    upper = FunctionTransformer(lambda frame: frame.map(str.upper))
    grid = {
        "gaugeregressor__embedding": [additive, "pairwise"],
        "gaugeregressor__beta": [0.01, 100],
    }
    search = GridSearchCV(make_pipeline(upper, GaugeRegressor()), grid, error_score="raise")
    search.fit(pd.DataFrame({"sequence": [s.lower() for s in sequences]}), y)
    assert list(search.best_params_.values()) == [0.01, "pairwise"]
    assert search.best_score_ > 0.999
    assert search.best_estimator_[-1].model_.space == SPACE


def test_it_equals_fit_and_can_be_cloned_and_pickled(rng):
    codes, y, w = SPACE.sample(50, rng=rng), rng.normal(size=(50, 2)), rng.random(50)
    options = {"gauge": WildType("ACGUA"), "beta": 2}
    regressor = clone(GaugeRegressor(pairwise(SPACE), **options))
    with pytest.raises(NotFittedError):
        regressor.predict(codes)
    regressor = pickle.loads(pickle.dumps(regressor.fit(codes, y, sample_weight=w)))
    model = gk.fit(pairwise(SPACE), codes, y, weights=w, **options).model
    close(regressor.coef_, model.theta.T)
    close(regressor.predict(codes), model.predict(codes))


def test_it_has_the_fitted_attributes_and_makes_gauges_from_the_data():
    X = pd.DataFrame({"variant": ["AAA", "CAA", "ACA", "AAC", "AAG"]})
    y, weights = [1.0, 2, 3, 4, 6], [1, 1, 1, 1, 4]
    wild = GaugeRegressor("additive", gauge="wild-type", beta=0).fit(X, y)
    assert (wild.n_features_in_, wild.feature_names_in_.tolist()) == (1, ["variant"])
    assert wild.intercept_ == pytest.approx(1)
    assert clone(wild).set_params(wild_type="CAA").fit(X, y).intercept_ == pytest.approx(2)
    own = GaugeRegressor("additive", gauge="empirical", beta=0).fit(X["variant"], y, weights)
    assert own.intercept_ == pytest.approx(np.average(y, weights=weights), abs=1e-4)
    assert not hasattr(own, "feature_names_in_")
    with pytest.raises(gk.InvalidInputError, match="give wild_type"):
        wild.fit(["AA", "AC", "CA", "CC"], y[:4])
