"""What release 0.1.0 stored must open and resume. `stored/write_fixtures.py` wrote it."""

import json
import pickle
import platform
import shutil
from importlib import import_module
from pathlib import Path

import pytest

from islands import ProblemMismatchError, load_run
from tests.cli.command_runner import Shell
from tests.runtime.stored import problems

RELEASE_DIRECTORY = Path(__file__).parent / "stored" / "release-0.1.0"
STORED_VERSIONS = json.loads((RELEASE_DIRECTORY / "versions.json").read_text())
CHANGED_LIBRARIES = [
    name for name, version in STORED_VERSIONS.items() if name != "python" and import_module(name).__version__ != version
]
requires_same_libraries = pytest.mark.skipif(
    bool(CHANGED_LIBRARIES), reason=f"The pickles were written by other versions of {CHANGED_LIBRARIES}."
)
requires_same_python = pytest.mark.skipif(
    not platform.python_version().startswith(f"{STORED_VERSIONS['python']}."),
    reason=f"The code digests hash the bytecode of Python {STORED_VERSIONS['python']}.",
)


@pytest.fixture(autouse=True)
def shell(tmp_path, monkeypatch, capfd):
    shutil.copytree(RELEASE_DIRECTORY, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return Shell(tmp_path, monkeypatch, capfd)


def find_directory(pattern):
    (directory,) = Path().glob(pattern)
    return directory


def load_pickle(name):
    return pickle.loads(Path("pickles", f"{name}.pickle").read_bytes())


def assert_extended(pattern, stored_count, expected_count):
    (stored_directory,) = RELEASE_DIRECTORY.glob(pattern)
    stored, extended = load_run(stored_directory), load_run(find_directory(pattern))
    assert (len(stored.records), len(extended.records)) == (stored_count, expected_count)
    assert extended.records[:stored_count] == stored.records


@pytest.mark.parametrize(
    ("resume", "pattern", "stored_count"),
    [
        pytest.param(problems.run_optimize, "optimize", 8, marks=requires_same_python),
        pytest.param(problems.run_evolve, "evolve", 5, marks=requires_same_python),
        (problems.fit_search, "search", 3),
        (problems.fit_search_clone, "cloned-search/clones/*", 3),
        (problems.fit_selector, "selector", 3),
    ],
)
def test_stored_run_resumes_without_problem_id(resume, pattern, stored_count):
    for budget in (stored_count + 1, stored_count + 2):
        resume(budget)
        assert_extended(pattern, stored_count, budget)


@pytest.mark.parametrize(
    ("resume", "change", "changed_part"),
    [
        (problems.run_optimize, {"objective": lambda params: 0}, "the code of the objective"),
        (problems.run_evolve, {"evaluate": lambda individual: (0,)}, "the code of `evaluate`"),
        (problems.fit_search, {"target": -problems.Y}, "the target y"),
        (problems.fit_selector, {"target": -problems.Y}, "the target y"),
        (problems.run_study, {"target": -problems.Y}, "the cross-validation's y"),
    ],
)
def test_stored_run_rejects_changed_problem(resume, change, changed_part):
    with pytest.raises(ProblemMismatchError, match=f"Changed: {changed_part}"):
        resume(10, **change)


def test_stored_study_resumes_in_its_run_directories():
    stored_directories = sorted(Path("study").glob("*/*"))
    problems.run_study(3)
    assert sorted(Path("study").glob("*/*")) == stored_directories
    for directory in stored_directories:
        assert_extended(str(directory), 2, 3)


@pytest.mark.parametrize(
    ("arguments", "pattern", "stored_count"),
    [
        ([*problems.TUNE, "--evaluations", 4], "runs/table-tree-*", 3),
        ([*problems.TUNE_XGBOOST, "--evaluations", 3], "xgboost", 2),
        ([*problems.RUN, "--evaluations", 3, *problems.PROGRAM], "runs/program-*", 2),
    ],
)
def test_command_resumes_stored_run(shell, arguments, pattern, stored_count):
    command_result = shell.islands(*arguments)
    assert command_result.status == 0, command_result
    assert_extended(pattern, stored_count, stored_count + 1)


def test_tune_rejects_stored_run_of_changed_table(shell):
    shell.write("table.csv", Path("table.csv").read_text().replace("9.75", "9.5"))
    shell.islands(*problems.TUNE_XGBOOST, "--evaluations", 3).refused("Changed: the data")


def test_rules_command_reuses_stored_default_directory(shell):
    stored_directory = find_directory("runs/table-rules-*")
    assert shell.islands(*problems.RULES, "--json").json["run_dir"] == str(stored_directory)


@pytest.mark.parametrize(
    "pattern",
    [
        pytest.param("runs/table-tree-*", marks=requires_same_libraries),
        pytest.param("xgboost", marks=requires_same_libraries),
        "runs/table-rules-*",
    ],
)
def test_stored_model_predicts_as_in_release(shell, pattern):
    directory = find_directory(pattern)
    expected_output = (directory / "expected-predictions.csv").read_text()
    assert shell.islands("predict", directory, "table.csv").out == expected_output


def test_stored_xgboost_model_contains_relabelled():
    assert b"islands.cli.modelling.relabelled" in Path("xgboost/model.pickle").read_bytes()


def test_status_applies_stored_aliases(shell):
    assert shell.islands("status", "xgboost", "--json").json["best_params"].keys() == {"n_estimators", "max_depth"}


@requires_same_libraries
@pytest.mark.parametrize(("name", "directory"), [("Result", "optimize"), ("EvolutionResult", "evolve")])
def test_pickled_result_matches_its_run_directory(name, directory):
    result, stored = load_pickle(name), load_run(directory)
    assert type(result).__name__ == name
    assert result.trials[["trial", "state", "score"]].equals(stored.trials[["trial", "state", "score"]])
    assert result.summary().startswith(f"{len(stored.records)} trials")
    if name == "EvolutionResult":
        assert result.best_individual.fitness.values == (sum(result.best_individual),) == (stored.best_score,)


@requires_same_libraries
def test_pickled_estimators_predict():
    search, selector, rules = map(load_pickle, ("IslandSearchCV", "IslandFeatureSelector", "RuleSetClassifier"))
    assert search.best_score_ == load_run("search").best_score
    assert search.score(problems.X, problems.Y) > 0.8
    assert selector.transform(problems.X).shape == (len(problems.X), selector.n_features_)
    assert rules.predict(problems.X).tolist() == problems.LABELS.tolist()


@requires_same_libraries
def test_pickled_estimators_fit_again():
    search, selector, rules = map(load_pickle, ("IslandSearchCV", "IslandFeatureSelector", "RuleSetClassifier"))
    for estimator in (search, selector):
        assert len(estimator.set_params(n_iter=4).fit(problems.X, problems.Y).result_.records) == 4
    assert rules.fit(problems.X, problems.LABELS).score(problems.X, problems.LABELS) == 1


@requires_same_libraries
def test_pickled_comparison_matches_its_study():
    assert load_pickle("Comparison").summary.equals(problems.run_study(2).summary)


def test_resumed_run_is_compared_in_the_current_digest_format():
    problems.fit_search(3)
    search = problems.make_search(4, "search").set_params(estimator__max_trials=4)
    with pytest.raises(ProblemMismatchError, match="Changed: the estimator"):
        search.fit(problems.X, problems.Y)


def test_resume_with_problem_id_keeps_the_stored_digests():
    problems.make_search(3, "search").set_params(problem_id="same").fit(problems.X, -problems.Y)
    with pytest.raises(ProblemMismatchError, match="Changed: the target y"):
        problems.fit_search(4, -problems.Y)
    assert len(problems.fit_search(4).result_.records) == 4


def test_stored_infinite_choice_loads_as_float():
    assert float("inf") in [params["shape"] for params in load_run("optimize").params]


@requires_same_libraries
def test_predict_rejects_stored_model_with_other_parameters_than_the_best_trial(shell):
    path = find_directory("runs/table-tree-*") / "model.pickle"
    path.write_bytes(pickle.dumps(pickle.loads(path.read_bytes()).set_params(model__min_samples_leaf=999)))
    shell.islands("predict", path.parent, "table.csv").refused("out of date")
