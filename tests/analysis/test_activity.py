import pytest

from islands.analysis.plots.activity import activity
from islands.evolution.stopping import StopReason
from tests.analysis.factories import EPOCH, complete, record, result_of


def run(*spans, **options):
    """A span is a worker, a start and an end."""
    records = [record(n, complete(1.0), span, worker) for n, (worker, *span) in enumerate(spans)]
    return result_of(records, **options)


def test_a_late_start_a_gap_and_the_wait_at_the_end_are_idle():
    found = activity(run((0, 0, 4), (0, 5, 10), (1, 2, 7)))
    assert [lane.busy.seconds for lane in found.lanes] == [9, 5]
    assert found.busy_share == pytest.approx(14 / 20)


@pytest.mark.parametrize("reason", [StopReason.RUNNING, StopReason.KILLED, StopReason.MAX_TIME])
def test_a_worker_may_have_been_on_a_trial_that_left_no_record(reason):
    assert activity(run((0, 0, 10), (1, 0, 2), reason=reason)).busy_share == 1


@pytest.mark.parametrize("calls", [None, [-1, 999], [-1, 500, 999], [-1, 1000.01]])
def test_the_pause_before_a_resume_is_not_idle_whatever_the_number_of_workers(calls):
    result = run((0, 0, 4), (0, 1000, 1006), (1, 1000, 1006))
    found = activity(result, calls and [EPOCH + start for start in calls])
    assert (found.seconds, found.resumes.tolist(), found.busy_share) == (10, [4], 1)


def test_the_calls_times_tell_a_stall_from_a_quick_resume():
    found = activity(run((0, 0, 10), (0, 70, 80), (0, 81, 101)), [EPOCH - 1, EPOCH + 80.5])
    assert (found.seconds, found.resumes.tolist(), found.busy_share) == (100, [80], 0.4)


def test_overlapping_trials_count_once():
    assert activity(run((0, 0, 6), (0, 1, 2), (0, 3, 8), (0, 9, 10))).busy_share == pytest.approx(0.9)
