import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from islands import Categorical, Integer, Real
from islands.runs.fingerprint import differences, digest, function_fingerprint

SCRIPT = """
import argparse, logging, threading, time
import dataclasses, functools
import numpy as np, pandas as pd
from sklearn.svm import SVC
args = argparse.Namespace(scale=2, budget=40, epochs=1)
log, lock, rng = logging.getLogger(str(time.time())), threading.Lock(), np.random.default_rng()
data, model = np.arange(5), SVC(C=2)
@dataclasses.dataclass
class Config:
    rate: float = 0.1
    n_trials: int = 10
config, settings, series = Config(), {"budget": 10, "unread": 1}, pd.Series([5, 6], index=[1, 2])
def train(options):
    return options.epochs
class Scaler:
    _OFFSET = 1
    @functools.cached_property
    def offset(self):
        return self._OFFSET
    def __init__(self):
        self.factor = 3
    def apply(self, value):
        return value * self.factor
scaler = Scaler()
def helper(value, depth=0):
    return helper(value + 1, 1) if depth == 0 else value
def objective(params):
    with lock:
        log.info("%s %s", model, rng.random(), train(args), config, series, dict(a=1, b=2), **settings)
    return sum(helper(scaler.apply(x)) for x in data) * args.scale if params["kind"] in {"a", "b"} else 0
"""


def fingerprint(script):
    names = {"__name__": "__main__"}
    exec(script, names)
    return function_fingerprint("it", names["objective"])


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("budget=40", "budget=80", ""),
        ("    with lock:", '    """Documented."""\n\n    # and commented\n    with lock:', ""),
        ("C=2", "C=2, verbose=True", ""),
        ("else 0\n", "else 1\n", "the code of it"),
        ("scale=2", "scale=3", "the value `args.scale` that it uses"),
        ("arange(5)", "arange(6)", "the value `data` that it uses"),
        ("C=2", "C=3", "the value `model` that it uses"),
        ("value + 1", "value + 2", "the value `helper` that it uses"),
        ("factor = 3", "factor = 4", "the value `scaler` that it uses"),
        ("value * self", "value + self", "the value `scaler` that it uses"),
        ("_OFFSET = 1", "_OFFSET = 2", "the value `scaler` that it uses"),
        ("return self._OFFSET", "return -self._OFFSET", "the value `scaler` that it uses"),
        ("dict(a=1, b=2)", "dict(b=1, a=2)", "the code of it"),
        ("epochs=1", "epochs=50", "the value `args.epochs` that it uses"),
        ("n_trials: int = 10", "n_trials: int = 50", ""),
        ("rate: float = 0.1", "rate: float = 0.2", "the value `config` that it uses"),
        ('"budget": 10', '"budget": 50', ""),
        ('"unread": 1', '"unread": 2', "the value `settings` that it uses"),
        ("index=[1, 2]", "index=[2, 1]", "the value `series` that it uses"),
        ("def objective", "scaler.offset\ndef objective", ""),
    ],
)
def test_only_what_can_change_a_score_counts(old, new, named):
    assert old in SCRIPT
    assert differences(fingerprint(SCRIPT), fingerprint(SCRIPT.replace(old, new))) == named


@given(st.integers(0, 5), st.integers(0, 2))
def test_one_changed_cell_shows_in_any_container(row, column):
    table = np.arange(18.0).reshape(6, 3)
    changed = table.copy()
    changed[row, column] = -1
    as_text = lambda values: pd.DataFrame(values).astype(str)  # noqa: E731
    for wrap in (np.asfortranarray, pd.DataFrame, as_text, sparse.csc_matrix, np.ndarray.tolist):
        assert digest(wrap(table)) == digest(wrap(table.copy())) != digest(wrap(changed))


def test_an_own_module_that_the_objective_imports_counts(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    digests = []
    for source in ("SCALE = 1", "SCALE = 1  # tuned", "SCALE = 2"):
        (tmp_path / "imported_late.py").write_text(source)
        digests.append(fingerprint("def objective(params):\n    import imported_late"))
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize(("library", "holder"), [("lightgbm", "Dataset"), ("xgboost", "DMatrix")])
def test_a_boosting_librarys_data_counts(library, holder):
    hold = getattr(pytest.importorskip(library), holder)
    first, same, other = (digest(hold(np.eye(3) * scale, label=[0, 1, 1])) for scale in (1, 1, 2))
    assert first == same != other


def test_digests_are_the_same_in_every_process(launch):
    source = f"""
        from islands.runs.fingerprint import function_fingerprint
        exec({SCRIPT!r})
        report(**function_fingerprint("it", objective))
    """
    assert launch(source, env={"PYTHONHASHSEED": "7"}).reports() == [fingerprint(SCRIPT)]


@pytest.mark.parametrize("sigma", [None, 0.2])
def test_a_space_that_an_objective_uses_keeps_the_digest_that_run_folders_hold(sigma):
    space = {"a": Real(0, 1, sigma=sigma), "b": Categorical([1, 2]), "c": Integer(1, 3)}
    assert digest(space) == "e0be889834948b3fd097"
