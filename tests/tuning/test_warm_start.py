import numpy as np
import pytest
from sklearn import clone
from sklearn.datasets import load_iris
from sklearn.ensemble import ExtraTreesClassifier

from islands import Integer, IslandSearchCV, Real, RunFolderError, optimize
from islands.space import Space
from islands.space.projection import project

SPACE = {**{name: Real(0, 1) for name in "abcd"}, "kind": ["good", "bad"]}


def loss(params):
    return sum((params[name] - 0.3) ** 2 for name in "abcd") + (params["kind"] != "good")


def run(space=SPACE, objective=loss, **options):
    usual = {"direction": "minimize", "max_evaluations": 15, "workers": 0, "seed": 1, "progress": False}
    return optimize(objective, space, **usual | options)


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    return folder, run(max_evaluations=50, run_dir=folder)


@pytest.mark.parametrize("source", [0, 1])
def test_old_points_guide_a_wider_search_and_are_all_scored_again(old, source):
    wider = SPACE | {name: Real(-3, 3) for name in "abcd"} | {"kind": ["new", "bad", "good"], "extra": Integer(0, 4)}
    warm = run(wider, lambda params: 100 + loss(params), warm_start=old[source])
    assert warm.params[0] == old[1].best_params | {"extra": 2}
    assert warm.trials.score.tolist() == [100 + loss(params) for params in warm.params]
    assert len(warm.trials) == 15
    assert warm.best_score - 100 <= old[1].best_score + 1e-9 < run(wider).best_score / 10


def test_a_narrower_space_takes_the_old_best_at_its_edge_and_the_best_inside(old):
    warm = run(SPACE | {"a": Real(0.4, 1)}, warm_start=old[0], constraint=lambda params: params["b"] < 0.9)
    assert warm.params[0] == old[1].best_params | {"a": 0.4}
    assert min((p for p in old[1].params if p["a"] >= 0.4), key=loss) in warm.params[:5]
    assert warm.trials.param_a.min() >= 0.4


def test_a_warm_run_resumes_without_repeating_its_starts(old, tmp_path):
    for budget in (3, 12):
        trials = run(warm_start=old[0], run_dir=tmp_path, max_evaluations=budget).trials
    assert trials.origin.tolist().count("given") == 5
    assert trials.param_a.nunique() > 5


def test_settings_find_their_nearest_place():
    space = Space(
        [{"only": [0]}, {"n": Integer(2, 9), "size": [10, 20, 80], "r": range(0, 50, 10), "kind": ["a", "b"]}]
    )
    projection = project(space, {"n": 3.6, "size": 45, "r": 1e9, "kind": "b", "gone": 1}, nearest=True)
    assert space.decode(projection.genome) == {"n": 4, "size": 20, "r": 40, "kind": "b"}
    assert projection[1:] == (1, 3)


def test_a_useless_warm_start_is_refused(old, tmp_path):
    with pytest.raises(ValueError, match="none of this space's parameters"):
        run({"z": Real(0, 1)}, warm_start=old[0])
    with pytest.raises(RunFolderError, match="does not exist"):
        run(warm_start=tmp_path / "nowhere")
    with pytest.raises(TypeError, match="run folder or a Result"):
        run(warm_start=[{"a": 1}])


def test_a_scikit_learn_search_starts_from_another():
    X, y = load_iris(return_X_y=True)
    space = {"n_estimators": Integer(2, 6), "ccp_alpha": Real(0, 0.4)}
    first = IslandSearchCV(ExtraTreesClassifier(random_state=0), space, n_iter=4, cv=2, n_jobs=0, random_state=0)
    second = clone(first.set_params(warm_start=first.fit(X, y).result_, n_iter=1)).fit(X[::2], y[::2])
    assert second.best_params_["ccp_alpha"] == first.best_params_["ccp_alpha"]
    assert not np.isnan(second.best_score_)
