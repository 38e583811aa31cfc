import numpy as np
import pandas as pd
import pytest

from islands import IslandSearchCV
from islands.models.columns import reason_to_ignore
from islands.models.dataset import Source
from islands.models.dates import read_dates
from islands.models.model_choice import Models
from islands.models.model_registry import entries
from islands.models.splits import Splitter
from islands.models.target import Task, read_target
from islands.space import Space
from islands.tables import TableOptions
from islands.tuning.cv.ensembles import family_of
from islands.tuning.cv.pipelines import fixed_steps
from islands.tuning.cv.staging import Staging
from tests.cli.factories import customers


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "data.csv"
    customers(40).to_csv(path, index=False)
    read = (Source(path, TableOptions(), target, (), None, None, None).read(None) for target in ("left", "spend"))
    return {dataset.target.task: dataset for dataset in read}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("task", "name"), [(task, name) for task in Task for name in entries(task)])
def test_a_built_in_space_holds_the_defaults_fits_and_takes_the_shortcuts(datasets, task, name):
    if name in ("lightgbm", "xgboost"):
        pytest.importorskip(name)
    dataset = datasets[task]
    models = Models([name], None, dataset, [np.arange(40)], seed=0)
    space, settings = Space(models.space()), models.pipeline.get_params()
    defaults = {parameter: settings[parameter] for parameter in space.names}
    genome = space.encode(defaults)
    assert fixed_steps(models.pipeline, space.names) == 1
    if family := family_of(models.pipeline[-1]):
        size = f"model__{family.size}"
        assert {size: defaults[size]} in Staging(models.pipeline, space, True).variants(genome)
    lowest = models.configured(space.decode(tuple(space.low)))
    assert len(lowest.fit(dataset.X, dataset.target.y).predict(dataset.X)) == 40


def test_a_choice_of_models_is_still_staged(datasets):
    models = Models(["auto"], None, datasets[Task.REGRESSION], [np.arange(40)], seed=0)
    space = Space(models.space())
    staging = Staging(models.pipeline, space, True)
    staged = [models.chosen(point).name for point in models.other_defaults() if staging.variants(space.encode(point))]
    assert staged == ["random-forest", "extra-trees"]


def all_splits(splitter):
    (held,) = splitter.tests(None, None, seed=0)
    inner = [(held.train[train], held.train[test]) for train, test in splitter.take(held.train).folds(4, seed=0)]
    return [held, *inner]


def test_each_class_gives_its_share_of_test_rows():
    y = np.repeat([0, 1, 2], [74, 25, 1])
    assert [(y[test] == 1).sum() for _, test in all_splits(Splitter.at_random(100, y))] == [5] * 5


def test_no_group_is_on_both_sides():
    groups = pd.Series(np.random.default_rng(0).choice([*"abcdefghij", None], 100))
    for train, test in all_splits(Splitter.by_group(groups, np.arange(100) % 2)):
        assert len(test)
        assert not set(groups[train].fillna("")) & set(groups[test].fillna(""))


def test_test_rows_are_always_later():
    times = pd.Series(np.random.default_rng(0).integers(0, 30, 100))
    for train, test in all_splits(Splitter.by_time(times)):
        assert times[train].max() < times[test].min()


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (["a", "b", "c"] * 4, "classification"),
        ([0.5, 1.5] * 6, "classification"),
        ([*range(10)] * 10, "classification"),
        ([*range(10)] * 2, "regression"),
        ([*range(30)] * 20, "regression"),
        ([0.5, 1.0, 1.5] * 30, "regression"),
    ],
)
def test_the_task_follows_from_the_target(values, task):
    assert read_target(pd.Series(values), None).task == task


@pytest.mark.parametrize(
    ("name", "ignored"),
    [("ID", True), ("PassengerId", True), ("column_1", True), ("Sr. No", True), ("paid", False), ("year", False)],
)
def test_whole_numbers_are_an_identifier_only_by_name(name, ignored):
    assert bool(reason_to_ignore(pd.Series(range(50), name=name))) == ignored


def test_a_shuffled_index_is_no_feature_unless_it_is_declared_one(tmp_path):
    customers(40).sample(frac=1, random_state=0).to_csv(path := tmp_path / "data.csv")
    for declared, ignored in (([], {"column_1": "an identifier"}), (["column_1"], {})):
        source = Source(path, TableOptions(number_columns=declared), "left", (), None, None, None)
        with pytest.warns(UserWarning, match="column_1"):
            assert source.read(None).ignored == ignored


def texts(*values):
    return pd.Series(values, dtype=object, name="when")


@pytest.mark.parametrize(
    ("column", "order"),
    [
        (texts("2024-02-01", "2024-02-03 10:30:00", None), None),
        (texts("2024/02/01"), None),
        (texts("01.02.2024", "13.02.2024"), None),
        (texts("2/1/24", "2/13/24"), "day-first"),
        (texts("01/02/2024"), "day-first"),
        (texts("02/01/2024"), "month-first"),
        (texts("1 Feb 2024"), None),
    ],
)
def test_dates_are_read_as_people_write_them(column, order):
    assert read_dates(column, order).values[0] == pd.Timestamp("2024-02-01")


def test_doubtful_dates_are_refused_and_other_text_is_left_alone():
    with pytest.raises(ValueError, match="date_order='day-first'"):
        read_dates(texts("01/02/2024"), None)
    with pytest.raises(ValueError, match="'unknown'"):
        read_dates(texts(*["2024-02-01"] * 20, "unknown"), None)
    assert read_dates(texts("May", "1.2.3", "10-20", "today"), None) is None


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize(
    ("model", "alias", "name", "values"),
    [
        ("xgboost", "eta", "learning_rate", [0.001, 0.3]),
        ("xgboost", "lambda", "reg_lambda", [1.0, 1000.0]),
        ("lightgbm", "shrinkage_rate", "learning_rate", [0.001, 0.3]),
    ],
)
def test_native_parameter_name_overrides_the_built_in_settings(datasets, model, alias, name, values):
    pytest.importorskip(model)
    dataset = datasets[Task.REGRESSION]

    def compute_scores(searched_name):
        space = {searched_name: values, "n_estimators": [3]} | (
            {"min_child_samples": [2]} if model == "lightgbm" else {}
        )
        models = Models([model], space, dataset, [np.arange(40)], seed=0)
        search = IslandSearchCV(models.pipeline, models.space(), cv=2, n_jobs=0, racing=False, refit=False)
        search.fit(dataset.X, dataset.target.y)
        final_model = models.configured(search.result_.best_params).fit(dataset.X, dataset.target.y)
        return [*search.cv_results_["mean_test_score"], final_model.score(dataset.X, dataset.target.y)]

    scores = compute_scores(alias)
    assert scores == compute_scores(name)
    assert scores[0] != scores[1]
