import datetime

import pytest

from islands import Integer
from islands.programs.template import Template
from islands.runs.current_trial import CurrentTrial
from islands.space import Space

CONDITIONAL = Space({"kernel": ["rbf", "poly"], "degree": Integer(2, 5, when={"kernel": ["poly"]})})


@pytest.fixture
def trial(tmp_path):
    return CurrentTrial(7, 99, str(tmp_path))


@pytest.mark.parametrize(
    ("word", "value", "arguments"),
    [
        ("{x}", 0.1 + 0.2, ["0.30000000000000004"]),
        ("{x}", -1e-05, ["-0.00001"]),
        ("{x}", 2.0, ["2.0"]),
        ("{x}", 2, ["2"]),
        ("--on={x}", True, ["--on=true"]),
        ("{x}", "", [""]),
        ("{x}", "two words {x}", ["two words {x}"]),
        ("{x}", [64, 32], ["64", "32"]),
        ("{x}", [], []),
        ("--layers={x}", [64, 32], ["--layers=64,32"]),
        ('{{"x": {x}}}', 1, ['{"x": 1}']),
        ("{{x}}-{x}-{trial.id}-{trial.seed}", 1, ["{x}-1-7-99"]),
    ],
)
def test_values_become_text(trial, word, value, arguments):
    assert Template(["train", word], Space({"x": [value]})).fill({"x": value}, trial) == ["train", *arguments]


@pytest.mark.parametrize("option", ["--degree {degree}", "--degree={degree}", "-d{degree}", "svm.degree={degree}"])
def test_an_inactive_parameter_is_left_out_with_its_option(trial, option):
    template = Template(["train", "-v", *option.split(), "{kernel}"], CONDITIONAL)
    assert template.fill({"kernel": "rbf"}, trial) == ["train", "-v", "rbf"]
    assert " ".join(template.fill({"kernel": "poly", "degree": 3}, trial)) == f"train -v {option.format(degree=3)} poly"


def test_a_parameter_that_only_switches_another_need_not_be_passed(trial):
    assert Template(["train", "--degree", "{degree}"], CONDITIONAL).fill({"kernel": "rbf"}, trial) == ["train"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["train", "{kernel}", "{degree}"], "cannot safely be left out"),
        (["train", "--", "{degree}"], "cannot safely be left out"),
        (["train", "--model={kernel}:{degree}"], "cannot safely be left out"),
        (["sh", "-c", "A=1 ./train {degree}"], "cannot safely be left out"),
        (["train", "-d", "{degre}"], r"{degre}. The valid ones are {kernel}, {degree}, {trial.id}"),
        (["train", "-d", "{degree}", "{}"], "Unknown placeholder {}"),
        (["train", "-d", "{degree"], "unmatched {"),
        (["train", "{kernel}"], "never uses {degree}"),
        (["./{kernel}", "-d", "{degree}"], "program's name"),
    ],
)
def test_a_command_that_cannot_work_is_refused(words, cause):
    with pytest.raises(ValueError, match=cause):
        Template(words, CONDITIONAL)


@pytest.mark.parametrize("choice", [{"a": 1}, [[1]], "a\0b", datetime.date(2020, 1, 1)])
def test_a_choice_that_is_no_argument_is_refused(choice):
    with pytest.raises(ValueError, match="cannot be an argument"):
        Template(["train", "{x}"], Space({"x": [choice]}))
