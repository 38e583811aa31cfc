import math
import random

import pytest
from deap import base, tools

from islands import Real, evolve, optimize
from islands.analysis.report import write_report
from islands.analysis.report.failures import group_failures
from tests.analysis.factories import complete, failed, pruned, result_of, search, traceback


class TwoScores(base.Fitness):
    weights = (-1.0, 1.0)


class Individual(list):
    def __init__(self, genes=()):
        super().__init__(genes)
        self.fitness = TwoScores()


def page_of(run, tmp_path):
    return write_report(run, tmp_path / "report.html").read_text(encoding="utf-8")


def test_failures_are_grouped_by_place_and_wording():
    chained = traceback("KeyError: 'a'") + "\nDuring handling of the above exception:\n\n"
    errors = [
        "Stopped at the timeout.",
        traceback("ValueError: 3.5e-4 is too small\nfor this solver"),
        chained + traceback("ValueError: 17 is too small"),
        traceback("ValueError: 17 is too small", line=99),
    ]
    groups = group_failures(result_of([*map(failed, errors), pruned(), complete(1.0)]))
    assert [(group.headline, group.trials) for group in groups] == [
        ("ValueError: 3.5e-4 is too small", [1, 2]),
        ("Stopped at the timeout.", [0]),
        ("ValueError: 17 is too small", [3]),
    ]


def test_a_programs_failures_are_grouped_by_its_own_last_words():
    message = "It exited.\nIts output is in trials/1. Its error output ends with:\n  "
    ends = ["Traceback (most recent call last):\n  KeyError: 1", "out of memory", "KeyError: 2"]
    groups = group_failures(result_of([failed(message + end) for end in ends]))
    assert [(group.headline, group.trials) for group in groups] == [
        ("It exited. KeyError: 1", [0, 2]),
        ("It exited. out of memory", [1]),
    ]
    assert groups[0].text.startswith("It exited.")


def test_a_run_in_which_everything_failed_each_trial_in_its_own_way(tmp_path):
    errors = [failed(traceback("OSError: " + "x" * 50_000, line)) for line in range(30)]
    page = page_of(result_of(errors, [{"x": n} for n in range(30)]), tmp_path)
    assert "No trial has a score" in page
    assert page.count("<details") == 20
    assert "10 more trials failed" in page
    assert len(page) < 400_000


def test_an_empty_run(tmp_path):
    page = page_of(result_of([]), tmp_path)
    assert "0 trials" in page
    assert "<img" not in page


@pytest.mark.filterwarnings("error")
def test_a_single_trial_with_an_infinite_score(tmp_path):
    assert "<b>inf</b>" in page_of(result_of([complete(math.inf)], [{"x": 0.5}]), tmp_path)


def test_an_evolve_run_with_two_objectives_and_no_parameters(tmp_path):
    toolbox = base.Toolbox()
    toolbox.register("individual", lambda: Individual(random.random() for _ in range(3)))
    toolbox.register("evaluate", lambda genes: (genes[0], genes[0] * genes[1]))
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.1, indpb=0.5)
    toolbox.register("select", tools.selTournament, tournsize=2)
    evolve(toolbox, population_size=8, max_evaluations=40, workers=0, seed=0, run_dir=tmp_path / "run", progress=False)
    page = page_of(tmp_path / "run", tmp_path)
    assert '<img alt="Pareto front"' in page
    assert '<img alt="Convergence, score 1"' in page
    assert "Importance" not in page


def test_a_folder_tells_where_the_run_was_resumed(tmp_path, monkeypatch):
    options = {"direction": "minimize", "workers": 0, "run_dir": tmp_path / "run", "progress": False}
    for budget in (3, 6):
        optimize(lambda p: p["x"], {"x": Real(0, 1)}, max_evaluations=budget, **options)
    figures = []
    monkeypatch.setattr("islands.analysis.report.sections.as_svg", lambda figure: figures.append(figure) or b"svg")
    page_of(tmp_path / "run", tmp_path)
    assert [line.get_label() for figure in figures for line in figure.axes[0].get_lines()].count("Resumed") == 1


def test_a_large_run_makes_a_small_file(tmp_path):
    assert len(page_of(search(6000, ranks=64, workers=4), tmp_path)) < 1_500_000


def test_bad_arguments_are_refused_and_nothing_is_overwritten(tmp_path):
    (tmp_path / "run.json").write_text("{}")
    with pytest.raises(ValueError, match=r"ends in \.html"):
        write_report(result_of([]), tmp_path / "run.json")
    with pytest.raises(OSError, match="Cannot write the report"):
        write_report(result_of([]), tmp_path / "run.json" / "report.html")
    with pytest.raises(TypeError, match="Result"):
        write_report([], tmp_path / "report.html")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["{}"]
