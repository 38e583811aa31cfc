import pickle

import pytest

from islands import load_run
from islands.analysis.report.failures import group_failures
from islands.exceptions import format_advice, format_message
from islands.runs.journal_format import parse, seal
from islands.runtime.ranks.exception_info import Mishap
from islands.tables import TableOptions, read_table

FLAGS = {"header_row": "--header-row", "missing": "--missing"}


def test_python_names_the_argument_and_the_command_names_the_flag(shell):
    shell.write("data.csv", "x,y\n")
    with pytest.raises(ValueError, match=r"^data\.csv: there is nothing from header_row=3 on"):
        read_table("data.csv", TableOptions(header_row=3))
    result = shell.islands("tune", "data.csv", "--target", "y", "--header-row", 3)
    result.refused("data.csv: there is nothing from --header-row 3 on")


@pytest.mark.filterwarnings("always::UserWarning")
def test_warnings_name_flags(shell):
    shell.write("data.csv", "x,y\n1,2\n3,5\nTotal,7\n")
    assert "--footer-rows 0 keeps them" in shell.islands("tune", "data.csv", "--target", "y").err


@pytest.mark.parametrize("text", ["header_row", "{header_row}", "a problem_id", "{", "{0!r}"])
def test_paths_names_and_cells_are_not_rewritten(shell, text):
    shell.write(f"{text}.csv", f"{text},y\n1,2\n{text},3\n4,5\n6,7\n")
    result = shell.islands("tune", f"{text}.csv", "--target", "y")
    result.refused(f"{text}.csv: column {text!r} holds numbers, but has {text!r}", "--missing ", "--text-column ")


def test_arguments_survive_prefixing_and_transfer_to_another_rank():
    cause = ValueError(format_message("give {header_row} or {missing}", header_row=3, missing=["n a", "?"]))
    error = ValueError(format_message("{}: {}", "{a}.csv", cause))
    received = pickle.loads(pickle.dumps(Mishap.of(error))).exception("Raised on rank 0")
    assert str(received) == "{a}.csv: give header_row=3 or missing=['n a', '?']"
    assert received.args[0].render(FLAGS) == "{a}.csv: give --header-row 3 or --missing 'n a' --missing '?'"


def test_advice_is_omitted_if_the_command_lacks_its_flag():
    message = format_message("Failed.{}{}", format_advice(" Try {comm}.", comm="self"), format_advice(" Or {missing}."))
    assert message == "Failed. Try comm='self'. Or missing."
    assert message.render(FLAGS) == "Failed. Or --missing."


def test_study_file_errors_name_table_keys(shell):
    shell.write("data.csv", "1,7\n3,4\n")
    problem = '[problem]\nestimator = "sklearn.linear_model.Ridge"\ndata = "data.csv"\ntarget = "y"\n'
    shell.write("study.toml", f"evaluations = 2\n{problem}[space]\nalpha = {{ real = [0, 1] }}\n[strategies.a]\n")
    shell.islands("compare", "study.toml").refused("header_row=0")


def test_changed_problem_id_is_named_by_its_flag(shell):
    shell.tune("--problem-id", "a problem_id", evaluations=1)
    shell.tune("--problem-id", "other").refused("Changed: --problem-id.")
    shell.tune().refused("Changed: --problem-id, which was 'a problem_id'.")


def test_program_errors_in_release_journals_read_like_current_ones(shell):
    shell.script("train", "echo out of memory >&2; exit 3")
    shell.tune(evaluations=1)
    current_error = load_run("run").records[0].outcome.error
    assert current_error.startswith("The program exited with status 3.\n")
    release_error = (
        'Traceback (most recent call last):\n  File "program.py", line 45, in __call__\n    raise ProgramError\n'
        "islands.cli.program.ProgramError: " + current_error.replace("\n", " ", 1) + "\n"
    )
    journal = next(path for path in shell.folder.glob("run/calls/*/*.jsonl") if b"status 3" in path.read_bytes())
    events = [parse(line) for line in journal.read_bytes().splitlines()]
    for event in events:
        del event["crc"]
        if event.get("error"):
            event["error"] = release_error
    journal.write_bytes(b"".join(map(seal, events)))
    assert b"islands.cli.program" in journal.read_bytes()
    result = load_run("run")
    assert result.records[0].outcome.error == current_error
    assert group_failures(result)[0].headline == "The program exited with status 3. out of memory"
