from xml.etree import ElementTree

from islands.evolution.stopping import StopReason
from tests.analysis.factories import complete, failed, pruned, result_of, search, traceback


def text_of(result):
    return "".join(ElementTree.fromstring(result._repr_html_().replace("<br>", " ")).itertext())


def test_the_best_is_neither_infeasible_nor_a_guess():
    outcomes = [complete(0.125, violation=1.0), pruned(), complete(0.5), failed()]
    text = text_of(result_of(outcomes, [{"x": n} for n in range(4)]))
    assert "1 complete, 1 pruned, 1 failed, 1 infeasible." in text
    assert "Best score 0.5, in trial 2 (lower is better)" in text
    assert "0.125" not in text
    assert "777" not in text


def test_a_run_without_a_best_says_why():
    assert "still running" in text_of(result_of([], reason=StopReason.RUNNING))
    assert "No trial is feasible" in text_of(result_of([complete(1.0, violation=1.0)]))
    assert "The first error: KeyError: '<x>'" in text_of(result_of([failed(traceback("KeyError: '<x>'"))]))


def test_several_objectives_show_the_front_and_no_single_best():
    outcomes = [complete(1.5, 1.5), complete(2.5, 3.5), complete(7.25, 2.0)]
    text = text_of(result_of(outcomes, weights=(-1.0, 1.0)))
    assert "Pareto front: 2 trials" in text
    assert "7.25" not in text
    assert "Best" not in text


def test_users_text_is_neither_markup_nor_mathematics():
    result = result_of([complete(1.0)], [{"<i>$a$": "</table>&"}])
    assert "<i>$a$'</table>&'" in text_of(result)
    assert "$a$" not in result._repr_html_()


def test_a_large_front_stays_short():
    assert len(search(3000, objectives=3)._repr_html_()) < 10_000
