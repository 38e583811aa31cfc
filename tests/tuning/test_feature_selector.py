import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from islands import Integer, IslandFeatureSelector, ProblemMismatchError
from islands.space import Space
from islands.tuning.features.breeding import Subsets

rng = np.random.default_rng(0)
X = rng.normal(size=(150, 30))
Y = X[:, [3, 11, 20]] @ [3, 2, 1] + rng.normal(0, 0.1, 150)


def selector(estimator=None, **options):
    return IslandFeatureSelector(
        estimator or LinearRegression(), **{"n_iter": 40, "cv": 3, "n_jobs": 0, "random_state": 0} | options
    )


def test_it_finds_the_informative_columns_and_reports_their_real_score():
    table = pd.DataFrame(X).add_prefix("c")
    fitted = selector().set_output(transform="pandas").fit(table, Y)
    assert fitted.transform(table).columns.tolist() == ["c3", "c11", "c20"]
    assert fitted.best_score_ == pytest.approx(cross_val_score(LinearRegression(), X[:, [3, 11, 20]], Y, cv=3).mean())
    assert "pruned" in set(fitted.result_.trials.state)
    assert selector(parsimony=0).fit(X, Y).n_features_ > fitted.n_features_ == 3


def test_it_finds_columns_that_matter_only_together():
    bits = np.random.default_rng(0).integers(2, size=(200, 10))
    fitted = selector(DecisionTreeClassifier(random_state=0), n_iter=150).fit(bits, bits[:, 2] ^ bits[:, 7])
    assert fitted.get_support(indices=True).tolist() == [2, 7]


def test_max_features_holds_for_every_candidate_and_a_run_resumes(tmp_path):
    groups = np.arange(150) % 5
    for budget in (10, 25):
        fitted = selector(max_features=2, n_iter=budget, cv=GroupKFold(2), run_dir=tmp_path, islands=3)
        fitted.fit(sparse.csr_matrix(X), Y, groups=groups, sample_weight=np.ones(150))
    assert {sum(bits.values()) for bits in fitted.result_.params} == {1, 2}
    assert len(fitted.result_.trials) == 25
    assert fitted.get_feature_names_out().tolist() == ["x3", "x11"]
    with pytest.raises(ProblemMismatchError, match="max_features"):
        fitted.set_params(max_features=3).fit(sparse.csr_matrix(X), Y, groups=groups, sample_weight=np.ones(150))


def test_text_columns_reach_a_pipeline_and_a_small_space_is_exhausted():
    table = pd.DataFrame({"noise": X[:, 0], "colour": np.where(Y > 0, "red", "blue"), "more": X[:, 1]})
    encode = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")), remainder="passthrough"
    )
    fitted = selector(make_pipeline(encode, DecisionTreeClassifier()), cv=2).fit(table, Y > 0)
    assert fitted.get_feature_names_out().tolist() == ["colour"]
    assert (len(fitted.result_.trials), fitted.result_.stop_reason) == (7, "exhausted")


def test_it_stops_once_every_allowed_subset_is_tried():
    assert len(selector(max_features=1, cv=2).fit(X, Y).result_.trials) == 30


def test_too_many_columns_are_refused():
    with pytest.raises(ValueError, match="5,001 columns"):
        selector().fit(np.zeros((5, 5001)), np.zeros(5))


@given(st.integers(1, 40), st.integers(1, 40), st.integers(2, 6), st.integers(0, 99))
def test_children_keep_within_the_limits(columns, most, arity, seed):
    rng, most = np.random.default_rng(seed), min(most, columns)
    subsets = Subsets(Space({str(n): Integer(0, 1) for n in range(columns)}), most, rng.permutation(columns))
    parents = subsets.sample(20 * arity, rng)
    children = subsets.mate(parents.reshape(20, arity, -1), rng, rng.random((20, arity, 1))).reshape(-1, columns)
    for genomes in (parents, subsets.mutate(children, rng), np.array(subsets.starts())):
        assert set(genomes.sum(axis=1)) <= set(range(1, most + 1))


@parametrize_with_checks([selector(DecisionTreeClassifier(random_state=0), n_iter=2, cv=2)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_run_with_unweighted_scores_resumes_with_unweighted_scores(tmp_path, monkeypatch):
    weights = np.linspace(0.1, 3, len(Y))
    with monkeypatch.context() as patch:
        # As release 0.1.0 did.
        patch.setattr(GridSearchCV, "_check_scorers_accept_sample_weight", lambda self: False)
        selector(n_iter=2, run_dir=tmp_path).fit(X, Y, sample_weight=weights)
    with pytest.warns(UserWarning, match="unweighted scores"):
        resumed = selector(n_iter=4, run_dir=tmp_path).fit(X, Y, sample_weight=weights)
    scores = cross_val_score(LinearRegression(), resumed.transform(X), Y, cv=3, params={"sample_weight": weights})
    assert resumed.result_.best_index >= 2
    assert resumed.best_score_ == pytest.approx(scores.mean(), abs=1e-12)
