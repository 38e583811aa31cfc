import pytest
from sklearn.datasets import load_diabetes

from islands.analysis.comparison.comparison import cut_points
from islands.analysis.comparison.study_file import read_study
from islands.tuning.search import Search
from tests.support import ROOT

STUDIES = ROOT / "scripts/studies"


@pytest.fixture
def table(tmp_path):
    frame = load_diabetes(as_frame=True).frame.rename(columns={"target": "MEDV"})
    frame.to_csv(tmp_path / "boston.csv", index=False)
    return tmp_path / "boston.csv"


def searches(study):
    return {name: Search(study["space"], "maximize", strategy=spec) for name, spec in study["strategies"].items()}


def test_the_thesis_studies_hold_its_protocol(table):
    first = read_study(STUDIES / "thesis-crossovers.toml", table, (), None, None)
    assert (first["repeats"], first["max_evaluations"], first["first_populations"]) == (30, 400, 5)
    assert first["problem"].X.shape == (442, 10)
    cuts = [*(("k-point", k) for k in range(1, 6)), *(("diagonal", k) for k in range(2, 6)), None, None]
    assert list(map(cut_points, searches(first).values())) == cuts
    assert searches(first)["global"].settings.arities == (8,)
    second = read_study(STUDIES / "thesis-baselines.toml", table, ("grid", "random"), 5, 50)
    assert (second["repeats"], second["max_evaluations"], second["checkpoints"]) == (5, 50, [])
    assert {name: len(search.given) for name, search in searches(second).items()} == {"random": 0, "grid": 3456}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("repeats =", "repeat =", "Unknown key 'repeat'. Did you mean 'repeats'"),
        ("evaluations = 200", "", "needs the budget"),
        ("cv =", "folds =", r"key of \[problem\] 'folds'"),
        ('target = "MEDV"', "", r"\[problem\] needs 'target'"),
        ("GradientBoostingRegressor", "Boosting", "Cannot import 'sklearn.ensemble.Boosting'"),
        ("cv = 10", "settings = { depth = 3 }", "unexpected keyword argument 'depth'"),
        ("sigma = 0.1", "sigma = -1", "'learning_rate': sigma must be a positive number"),
        ("[space]", "[space", "not valid TOML"),
    ],
)
def test_a_mistake_is_named_with_its_file(table, old, new, message):
    path = table.with_name("study.toml")
    path.write_text((STUDIES / "thesis-baselines.toml").read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"study.toml.*{message}"):
        read_study(path, None, (), None, None)
