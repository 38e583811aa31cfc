import math
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_rgb

from islands.analysis import plots
from islands.analysis.plots.breeding import migrant_routes
from islands.analysis.plots.style import BLUE, RED, add_legend, as_svg, new_figure, safe_text
from islands.analysis.plots.workers import IDLE
from tests.analysis.factories import complete, failed, pruned, record, result_of, search
from tests.support import ROOT


def drawn(axes):
    return {line.get_label(): line.get_xydata().tolist() for line in axes.get_lines()}


def texts(figure):
    return [node.text for node in ElementTree.fromstring(as_svg(figure)).iter("{http://www.w3.org/2000/svg}text")]


def test_only_complete_and_feasible_trials_lead():
    outcomes = [complete(5.0), pruned(), complete(1.0, violation=2.0), failed(), complete(3.0), complete(4.0)]
    [axes] = plots.convergence(result_of(outcomes)).axes
    lines = drawn(axes)
    assert lines["Best so far"] == [[1, 5], [5, 3], [6, 3]]
    assert (lines["Best"], lines["Infeasible"]) == ([[5, 3]], [[3, 1]])
    assert [x for x, _ in lines["Pruned"] + lines["Failed"]] == [2, 4]
    assert axes.get_ylim()[0] > 0


def test_convergence_goes_by_time_and_direction():
    records = [record(0, complete(2.0), (0, 9)), record(1, complete(1.0), (0, 1))]
    [axes] = plots.convergence(result_of(records, weights=(1.0,))).axes
    assert drawn(axes)["Best so far"] == [[1, 1], [2, 2], [2, 2]]


@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_diverged_scores_do_not_flatten_the_rest(sign):
    scores = [*np.linspace(1, 2, 30).tolist(), 1e30, math.inf]
    [axes] = plots.convergence(result_of([complete(sign * score) for score in scores], weights=(-sign,))).axes
    assert len(drawn(axes)["Off the scale"]) == 2
    assert np.ptp(axes.get_ylim()) < 2


def test_the_front_leaves_out_dominated_and_infeasible_trials():
    outcomes = [complete(1.0, 1.0), complete(2.0, 3.0), complete(3.0, 2.0), complete(0.0, 9.0, violation=1.0), failed()]
    [axes] = plots.pareto_front(result_of(outcomes, weights=(-1.0, 1.0))).axes
    assert drawn(axes)["Pareto front"] == [[1, 1], [2, 3]]
    assert len(plots.pareto_front(search(30, objectives=3)).axes) == 3


def test_a_parameter_has_its_own_scale_and_only_its_own_trials():
    result = search(100)
    rate, degree = plots.parameter_scores(result, names=["rate", "degree"]).axes
    assert (rate.get_xscale(), degree.get_xscale()) == ("log", "linear")
    shown = sum(len(points) for name, points in drawn(degree).items() if name != "Best")
    assert shown == sum("degree" in point for point in result.params)
    with pytest.raises(ValueError, match="no parameter 'rat'"):
        plots.parameter_scores(result, names=["rat"])


def test_the_timeline_paints_trials_and_idle_time():
    records = [record(0, complete(1.0), (0, 10)), record(1, failed(), (0, 5), worker=1)]
    axes = plots.timeline(result_of(records)).axes[0]
    pixels = np.asarray(axes.images[0].get_array()) / 255
    expected = np.array([to_rgb(colour) for colour in (BLUE, RED, IDLE)])
    assert pixels[[0, 1, 1], [-10, 10, -10]] == pytest.approx(expected, abs=0.02)
    assert axes.get_title("left") == "2 workers, idle 25.0% of the time"


def test_random_points_count_for_their_island_but_for_no_arity():
    records = [
        record(0, complete(3.0), island=0, arity=2),
        record(1, complete(2.0), island=1, arity=3, parents=(0,)),
        record(2, complete(1.0), island=1, arity=3, parents=(1,)),
        record(3, complete(0.0, violation=1.0), island=0, arity=2, parents=(0,)),
    ]
    heights = [[bar.get_height() for bar in axes.patches] for axes in plots.contribution(result_of(records)).axes]
    assert heights == [[2, 2], [0, 1], [1, 2], [1, 1, 2], [0, 0, 1], [1, 0, 2]]


def test_a_shared_starting_point_is_no_migrant():
    records = [
        record(0, complete(3.0), island=2),
        record(1, complete(2.0), island=0, parents=(0,)),
        record(2, complete(1.0), island=1, parents=(0, 1), migrants=1),
        record(3, complete(5.0), island=1, parents=(2,)),
    ]
    assert migrant_routes(records) == {(0, 1): 1}
    assert [bar.get_height() for bar in plots.migration(result_of(records)).axes[2].patches] == [1, 0.5]


@pytest.mark.parametrize("name", plots.__all__)
def test_an_empty_run_gets_a_sentence(name):
    figure = getattr(plots, name)(result_of([]))
    assert not figure.axes
    assert figure.texts[0].get_text().endswith(".")


@pytest.mark.parametrize("text", ["$x^$", r"a\$b$", "_hidden", "<b>&amp;", "学習率 Скорость"])
def test_users_text_is_drawn_as_it_is(text):
    figure, [axes] = new_figure()
    axes.plot([0, 1], label=safe_text(text))
    add_legend(figure)
    assert texts(figure)[-1].lstrip("\N{ZERO WIDTH SPACE}") == text


@pytest.mark.filterwarnings("error")
def test_long_and_unprintable_names_and_values_fit():
    name = "start" + "_" * 500 + "end"
    params = [{name: ["$^$", "v" * 500][n % 2], "a\0\udc80\nb": n} for n in range(12)]
    found = texts(plots.parameter_scores(result_of([complete(float(n)) for n in range(12)], params)))
    assert {"$^$", r"a\x00\udc80 b"} <= set(found)
    assert any(text.startswith("start") and text.endswith("end") and len(text) <= 40 for text in found)


def test_a_figure_displays_in_a_notebook_and_leaves_pyplot_alone():
    script = """
import sys, matplotlib
from islands.analysis import plots
from islands.analysis.plots.style import as_svg
from tests.analysis.factories import search
before = dict(dict.items(matplotlib.rcParams))
figure = plots.convergence(search(20))
assert figure._repr_png_().startswith(b"\\x89PNG") and as_svg(figure)
assert "matplotlib.pyplot" not in sys.modules and dict(dict.items(matplotlib.rcParams)) == before
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_parameter_scores_shows_the_most_important_of_many_parameters():
    rows = np.random.default_rng(0).random((40, 150)).tolist()
    points = [{f"p{index}": value for index, value in enumerate(row)} for row in rows]
    figure = plots.parameter_scores(result_of([complete(point["p140"]) for point in points], points))
    assert len(figure.axes) == 30
    assert figure.axes[0].get_title("left") == "p140"
    assert figure.get_supxlabel() == "The 30 most important of 150 parameters"
