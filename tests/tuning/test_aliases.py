"""A searched LightGBM or XGBoost parameter takes effect under each of its names."""

import pytest
from sklearn import clone
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline

from islands import IslandSearchCV
from islands.tuning.cv.aliases import get_alias_table
from islands.tuning.cv.parameters import add_overriding_aliases

lightgbm, xgboost = pytest.importorskip("lightgbm"), pytest.importorskip("xgboost")

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names|Found 'loss'")

X, y = make_regression(80, 3, noise=10, random_state=0)
LIGHTGBM = lightgbm.LGBMRegressor(n_estimators=3, min_child_samples=5, verbose=-1, n_jobs=1)
XGBOOST = xgboost.XGBRegressor(n_estimators=3, subsample=0.7, n_jobs=1)


@pytest.mark.parametrize(
    ("estimator", "name", "own_value", "value"),
    [
        (LIGHTGBM, "learning_rate", 0.1, 0.5),
        (LIGHTGBM, "min_child_samples", 5, 30),
        (LIGHTGBM, "reg_lambda", 1, 90),
        (LIGHTGBM, "n_estimators", 2, 4),
        (XGBOOST, "learning_rate", 0.1, 0.5),
        (XGBOOST, "reg_lambda", 1, 90),
        (XGBOOST, "reg_alpha", 1, 900),
        (XGBOOST, "gamma", 1, 1e5),
        (XGBOOST, "random_state", 1, 2),
    ],
)
def test_each_alias_overrides_the_estimators_value_of_every_other(estimator, name, own_value, value):
    expected = clone(estimator).set_params(**{name: value}).fit(X, y).predict(X)
    assert (expected != clone(estimator).set_params(**{name: own_value}).fit(X, y).predict(X)).any()
    names = get_alias_table(estimator)[name]
    for own_name in {name, names[0], names[-1]}:
        model = clone(estimator).set_params(**{own_name: own_value})
        for alias in names:
            params = add_overriding_aliases(model, {alias: value}, [alias])
            assert (clone(model).set_params(**params).fit(X, y).predict(X) == expected).all(), (own_name, alias)


def test_best_params_include_the_overriding_alias_and_reproduce_the_best_score():
    pipeline = Pipeline([("model", Ridge())])
    space = {"model": [LIGHTGBM], "model__eta": [0.01, 0.5], "model__min_data_in_leaf": [4]}
    search = IslandSearchCV(pipeline, space, cv=2, n_jobs=0).fit(X, y)
    assert search.best_params_ == {name: values[-1] for name, values in space.items()} | {"model__learning_rate": 0.5}
    best = clone(pipeline).set_params(**clone(search.best_params_, safe=False))
    assert search.best_score_ == cross_val_score(best, X, y, cv=2).mean()
    assert (search.predict(X) == best.fit(X, y).predict(X)).all()
