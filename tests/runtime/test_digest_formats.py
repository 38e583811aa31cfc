"""Changes that digest format 1 does not detect, and changes that must still be accepted."""

import array
import operator
import re
import shutil
from collections import OrderedDict, deque
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import interpolate, sparse, stats
from sklearn import clone
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RANSACRegressor
from sklearn.metrics import make_scorer, r2_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from islands import IslandSearchCV, ProblemMismatchError, Real, compare, optimize
from islands.runs.fingerprint import differences, digest, function_fingerprint, get_format_1

X = np.arange(40.0).reshape(-1, 1)
Y = X.ravel() % 7


class Smoother(BaseEstimator):
    def __init__(self, memory=1, options=None, n_workers=1):
        self.memory, self.options, self.n_workers = memory, options, n_workers


def make_table(dtype):
    return pd.DataFrame({"store": pd.Series([1, 2, 1], dtype=dtype)})


def compute_fingerprint(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return function_fingerprint("it", namespace["objective"])


VALUE_FACTORIES = {
    "hyperparameter max_trials": lambda v: RANSACRegressor(max_trials=1 + v),
    "nested hyperparameter": lambda v: Smoother(options={"budget": v}),
    "hyperparameter memory": lambda v: Smoother(memory=v),
    "fit parameter": lambda v: [{"timeout": v}],
    "scorer argument": lambda v: make_scorer(r2_score, budget=v),
    "output container": lambda v: StandardScaler().set_output(transform=["default", "pandas"][v]),
    "fitted tree": lambda v: DecisionTreeRegressor(max_depth=1).fit(X, Y + v),
    "fitted neighbors": lambda v: KNeighborsRegressor().fit(X, Y + v),
    "category dtype": lambda v: make_table(["int64", "category"][v]),
    "category Series": lambda v: make_table(["int64", "category"][v])["store"],
    "category index": lambda v: make_table(["int64", "category"][v]).set_index("store"),
    "category order": lambda v: make_table(pd.CategoricalDtype([[1, 2], [2, 1]][v])),
    "ordered category": lambda v: make_table(pd.CategoricalDtype([1, 2], ordered=bool(v))),
    "unused category": lambda v: make_table(pd.CategoricalDtype([1, 2, 3 + v])),
    "nullable dtype": lambda v: make_table(["int64", "Int64"][v]),
    "sparse dtype": lambda v: make_table(["int64", "Sparse[int64]"][v]),
    "sparse array": lambda v: [sparse.csr_matrix, sparse.csr_array][v](np.eye(2)),
    "mask": lambda v: np.ma.array([1, 2], mask=[v, 0]),
    "field names": lambda v: np.zeros(2, dtype=[("ab"[v], float)]),
    "address in string": lambda v: f"read at 0x1{v}",
    "address in bytes": lambda v: b"read at 0x1%d" % v,
    "address in key": lambda v: {f"read at 0x1{v}": 0},
    "address in cell": lambda v: pd.Series([1, f"read at 0x1{v}"]),
    "OrderedDict": lambda v: OrderedDict.fromkeys(["ab", "ba"][v]),
    "deque": lambda v: deque([v]),
    "bytearray": lambda v: bytearray([v]),
    "array.array": lambda v: array.array("i", [v]),
    "dict view": lambda v: {"a": v}.values(),
    "builtin method": lambda v: {"a": v}.get,
    "pattern": lambda v: re.compile("ab"[v]),
    "itemgetter": operator.itemgetter,
    "Period": lambda v: pd.Period(f"200{v}", "Y"),
    "listed distribution": lambda v: stats.rv_discrete(values=([1, 2 + v], [0.5, 0.5])),
    "histogram distribution": lambda v: stats.rv_histogram(([1, 1], [0, 1 + v, 3]), density=True)(),
    "spline": lambda v: interpolate.CubicSpline([0, 1, 2], [0, v, 0]),
}


@pytest.mark.parametrize("make_value", VALUE_FACTORIES.values(), ids=VALUE_FACTORIES)
def test_digest_detects_change_that_format_1_omits(make_value):
    first, same, changed = (digest(make_value(variant)) for variant in (0, 0, 1))
    assert first == same != changed
    assert get_format_1(first) == get_format_1(changed)


def test_digest_detects_changed_time_zone():
    times = pd.Series(pd.to_datetime(["2024-01-01"], utc=True))
    assert len({digest(times), digest(times.dt.tz_localize(None)), digest(times.dt.tz_convert("Asia/Tokyo"))}) == 3


def test_digest_ignores_resources_and_string_dtype():
    assert digest(Smoother(n_workers=1)) == digest(Smoother(n_workers=8))
    assert digest(pd.Series(["a"], dtype=object)) == digest(pd.Series(["a"], dtype="str"))


@pytest.mark.parametrize(
    ("expression", "detects_budget", "detects_order"),
    [
        ("SETTINGS['rate']", False, False),
        ("SETTINGS.get('rate')", False, False),
        ("read_rate(params, SETTINGS)", False, False),
        ("print(SETTINGS, list(SETTINGS))", False, False),
        ("SETTINGS['max_trials']", True, False),
        ("SETTINGS[params['key']]", True, False),
        ("Model(**SETTINGS)", True, False),
        ("Model(**{**SETTINGS, **params})", True, False),
        ("Model(**(SETTINGS | params))", True, False),
        ("library.train(params, options=SETTINGS)", True, False),
        ("sum(SETTINGS.values())", True, False),
        ("sorted(SETTINGS.items())", True, False),
        ("sum(value for value in SETTINGS.values())", True, False),
        ("column.map(SETTINGS)", True, False),
        ("{**SETTINGS, **params}", True, False),
        ("[dict(SETTINGS)]", True, False),
        ("Model(**dict(SETTINGS, **params))", True, False),
        ("read_rate(params, {**SETTINGS, **params})", False, False),
        ("read_rate(params, SETTINGS | params)", False, False),
        ("types.SimpleNamespace(**SETTINGS).rate", False, False),
        ("merge_and_read(params, SETTINGS)", False, False),
        ("copy_and_unpack(params, SETTINGS)", True, False),
        ("Model(**merge(params, SETTINGS))", True, False),
        ("library.dot(list(SETTINGS.values()), params)", True, True),
        ("[key for key in SETTINGS]", True, True),
        ("read_first(params, SETTINGS)", True, True),
        ("list(NESTED['inner'])", True, True),
    ],
)
def test_keys_and_order_of_dict_count_if_the_code_reads_them(expression, detects_budget, detects_order):
    def compute(settings):
        return compute_fingerprint(
            f"SETTINGS = {settings}\nNESTED = dict(inner=SETTINGS)\n"
            "def read_rate(params, options): return options['rate']\n"
            "def read_first(params, weights): return next(iter(weights))\n"
            "def merge(params, defaults): result = {**defaults, **params}; return result\n"
            "def merge_and_read(params, base): merged = {**base, **params}; return merged['rate']\n"
            "def copy_and_unpack(params, base): copied = base.copy(); copied.update(params); return Model(**copied)\n"
            f"def objective(params): return {expression}"
        )

    original = compute({"rate": 1, "max_trials": 2})
    assert (original != compute({"rate": 1, "max_trials": 3})) == detects_budget
    assert (original != compute({"max_trials": 2, "rate": 1})) == detects_order


@pytest.mark.parametrize(
    "source",
    [
        "import functools\nobjective = functools.partial(lambda params, **options: options, max_trials={})",
        "import functools\nobjective = functools.partial(lambda params, max_trials: max_trials, max_trials={})",
        "def make(budget):\n    return lambda params: budget\nobjective = lambda p, f=make({}): f(p)",
        "import types\nconfig = types.SimpleNamespace(max_trials={})\nobjective = lambda p: Model(**vars(config))",
        "def helper(budget={}): return budget\nobjective = lambda params: helper()",
    ],
)
def test_variable_named_like_a_search_option_counts_if_the_code_reads_it(source):
    assert compute_fingerprint(source.format(1)) != compute_fingerprint(source.format(2))


@pytest.mark.parametrize(
    ("statement", "is_input"),
    [
        ("open('data/rows.csv').read()", True),
        ("pd.read_csv(PATH, sep=';')", True),
        ("np.loadtxt(CONFIG['rows'])", True),
        ("pd.read_csv(args.rows)", True),
        ("(DIRECTORY / 'rows.csv').read_text()", True),
        ("open(os.path.join(DIRECTORY, 'rows.csv'), 'rb')", True),
        ("load_rows(PATH)", True),
        ("pd.read_csv(f'{DIRECTORY}/rows.csv')", True),
        ("pd.read_csv(str(DIRECTORY) + '/rows.csv')", True),
        ("open(PATH, 'a').write('x')", False),
        ("Path(PATH).write_text(Path(PATH).read_text())", False),
        ("np.save(PATH, np.load(PATH))", False),
        ("print(PATH)", False),
    ],
)
def test_file_counts_if_the_code_reads_it_and_does_not_write_it(tmp_path, monkeypatch, statement, is_input):
    monkeypatch.chdir(tmp_path)
    source = (
        "import argparse, os\nfrom pathlib import Path\nPATH, DIRECTORY = 'data/rows.csv', Path('data')\n"
        "CONFIG, args = dict(rows=PATH), argparse.Namespace(rows=PATH)\n"
        f"def load_rows(name): return open(name)\ndef objective(params): {statement}"
    )
    without_file = compute_fingerprint(source)
    Path("data").mkdir()
    Path("data/rows.csv").write_text("1")
    stored = compute_fingerprint(source)
    assert differences(stored, without_file) == ""
    Path("data/rows.csv").write_text("2")
    assert differences(compute_fingerprint(source), stored) == "the file data/rows.csv that it reads" * is_input


def test_resume_rejects_changed_input_file(tmp_path):
    path = tmp_path / "offset.txt"

    def run_search(content):
        path.write_text(content)
        options = {"direction": "minimize", "max_evaluations": 1, "workers": 0, "run_dir": tmp_path / "run"}
        return optimize(lambda params: float(path.read_text()), {"x": Real(0, 1)}, **options)

    assert run_search("1").best_score == run_search("1").best_score == 1
    with pytest.raises(ProblemMismatchError, match=r"Changed: the file .*offset\.txt that the objective reads"):
        run_search("2")


def write_text(destination, text):
    destination.write_text(text)


def make_rewriting_objective(path):
    def objective(params):
        write_text(path.with_suffix(".txt"), path.read_text() + "0")
        return params["x"]

    path.write_text("0")
    return objective


def test_file_that_changes_during_the_run_is_removed_from_run_json_at_once(tmp_path):
    objective, stored_manifests = make_rewriting_objective(tmp_path / "output.txt"), []
    options = {"direction": "minimize", "workers": 0, "run_dir": tmp_path / "run"}
    callbacks = [lambda trial: stored_manifests.append((tmp_path / "run/run.json").read_text())]
    for budget in (1, 2):
        optimize(objective, {"x": Real(0, 1)}, max_evaluations=budget, **options)
    assert (tmp_path / "output.txt").read_text() == "000"
    shutil.rmtree(tmp_path / "run")
    optimize(objective, {"x": Real(0, 1)}, max_evaluations=3, callbacks=callbacks, **options)
    assert "output.txt" not in stored_manifests[-1]


def test_study_resumes_after_objective_rewrites_its_file(tmp_path):
    objective = make_rewriting_objective(tmp_path / "output.txt")
    options = {"direction": "minimize", "repeats": 1, "workers": 0, "run_dir": tmp_path / "study"}
    for budget in (1, 2):
        compare(objective, {"x": Real(0, 1)}, {"random": "random"}, max_evaluations=budget, **options)
    assert (tmp_path / "output.txt").read_text() == "000"


def make_ransac_search(max_trials, run_dir):
    estimator = RANSACRegressor(max_trials=max_trials, random_state=0)
    return IslandSearchCV(estimator, {"min_samples": Real(0.3, 0.9)}, n_iter=1, cv=2, n_jobs=0, run_dir=run_dir)


def test_resume_rejects_changed_max_trials_of_ransac(tmp_path):
    make_ransac_search(2, tmp_path).fit(X, Y)
    with pytest.raises(ProblemMismatchError, match="Changed: the estimator"):
        make_ransac_search(3, tmp_path).fit(X, Y)


def test_clones_that_differ_in_max_trials_get_separate_directories(tmp_path):
    for max_trials in (100, 3, 4, 3, 100):  # format 1 has one digest for all, that of the default 100
        clone(make_ransac_search(max_trials, tmp_path)).fit(X, Y)
    assert len(list((tmp_path / "clones").iterdir())) == 3


def test_resume_rejects_column_converted_to_category_dtype(tmp_path):
    table = pd.DataFrame({"store": np.arange(40) % 4})
    estimator, space = HistGradientBoostingRegressor(max_iter=1), {"learning_rate": Real(0.1, 1)}
    search = IslandSearchCV(estimator, space, n_iter=1, cv=2, n_jobs=0, run_dir=tmp_path).fit(table, Y)
    with pytest.raises(ProblemMismatchError, match="Changed: the data X"):
        search.fit(table.astype("category"), Y)
