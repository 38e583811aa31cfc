import tracemalloc

import pytest

from islands.exceptions import ProgramError
from islands.programs.program import TAIL_BYTES, Program
from islands.programs.template import Template
from islands.runs.current_trial import CurrentTrial, running
from islands.space import Space


def evaluate(shell):
    with running(CurrentTrial(0, 0, str(shell.folder))):
        return Program(Template(["./train", "{x}"], Space({"x": [1]})))({"x": 1})


@pytest.mark.parametrize(
    "body",
    [
        "echo 7; echo 0.25; echo 9 >&2",
        r"printf ' 2.5e-1 \r\n\n\n'",
        r"printf '\377 10%%\r99%%\r0.25'",
        "cat; echo .25",
    ],
)
def test_the_score_is_the_last_line_printed(shell, body):
    shell.script("train", body)
    assert evaluate(shell) == 0.25


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("echo 0.25; echo loss: 0.25", "it was 'loss: 0.25'"),
        ("echo 0,25", "it was '0,25'"),
        ("echo 0.25 >&2", "printed nothing"),
        ("echo 0.25; echo out of luck >&2; exit 3", "(?s)exited with status 3.*out of luck"),
        ("kill -9 $$", "killed by signal 9"),
        (f"printf 'x%0{2 * TAIL_BYTES}d' 1", "must be its score alone"),
    ],
)
def test_a_trial_without_a_score_says_why(shell, body, cause):
    shell.script("train", body)
    with pytest.raises(ProgramError, match=cause):
        evaluate(shell)


def test_a_script_without_an_interpreter_is_not_given_to_a_shell(shell):
    shell.write("train", "echo 1\n")
    with pytest.raises(ProgramError, match="check its #! line"):
        evaluate(shell)


def test_a_large_output_is_kept_but_never_held_in_memory(shell):
    shell.script("train", "yes | head -c 30000000; echo 0.5")
    tracemalloc.start()
    try:
        assert evaluate(shell) == 0.5
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()
    assert (shell.folder / "0" / "stdout.txt").stat().st_size == 30_000_004
