from islands import Integer, optimize
from tests.cli.command_runner import SEARCH
from tests.support import eventually


def test_a_finished_run_shows_counts_budget_and_the_best(shell):
    shell.write("space.toml", "x = ['1.5', '2', 'oops']")
    shell.tune()
    lines = shell.islands("status", "run").out.splitlines()
    assert lines[1:3] == ["State        finished (max_evaluations)", "Trials       3 of 3 (2 complete, 1 failed)"]
    assert lines[3].startswith("Best score   1.5 (trial ")
    assert lines[4] == "Best params  x = '1.5'"
    assert lines[5].startswith("Last error   The last line that the program prints")


def test_fields_are_printed_bare_for_scripts(shell):
    shell.write("space.toml", "x = [4]")
    shell.tune(evaluations=1)
    assert shell.islands("status", "run", "--field", "state", "--field", "best_params").out == 'finished\n{"x": 4}\n'
    shell.islands("status", "run", "--field", "best").refused("best_score")


def test_several_objectives_show_their_front_and_infeasible_trials_are_counted(shell):
    def objective(params):
        return {"score": (params["x"], params["x"] ** 2), "violation": params["x"] - 3}

    options = {"direction": ("maximize", "minimize"), "workers": 0, "progress": False}
    optimize(objective, {"x": [1, 2, 3, 4]}, strategy="grid", run_dir="run", **options)
    values = shell.islands("status", "run", "--json").json
    assert (values["infeasible"], values["directions"]) == (1, ["maximize", "minimize"])
    assert [member["scores"] for member in values["pareto"]] == [[3, 9], [2, 4], [1, 1]]
    out = shell.islands("status", "run").out
    assert "4 complete; 1 infeasible" in out
    assert "score 1 from 1 to 9 (minimize)" in out


def test_a_choice_of_many_columns_is_one_line(shell):
    space = {f"x{column}": Integer(0, 1) for column in range(200)}
    options = {"direction": "maximize", "max_evaluations": 1, "workers": 0, "progress": False}
    result = optimize(lambda _: 1.0, space, initial=[{n: int(n == "x70") for n in space}], run_dir="run", **options)
    assert shell.islands("status", "run").out.splitlines()[4:] == ["Best params  1 of 200 are 1: x70"]
    assert result._repr_html_().count("1 of 200 are 1: x70") == 2


def test_a_live_run_then_a_killed_one(shell):
    shell.script("train", 'if [ "$2" = 2 ]; then touch waiting; sleep 60; fi; echo "$1"')
    process = shell.start(*SEARCH, "--evaluations", 9, "--run-dir", "run", "./train", "{x}", "{trial.id}")
    eventually((shell.folder / "waiting").exists)
    live = shell.islands("status", "run", "--json").json
    assert (live["state"], live["trials"], live["budget"]) == ("live", 2, 9)
    process.kill()
    process.wait()
    assert shell.islands("status", "run", "--json").json == live | {"state": "killed", "stop_reason": "killed"}


def test_it_never_starts_mpi_even_under_a_launcher(shell):
    shell.tune()
    done = shell.finish(shell.start("status", "run", "--json", ranks=2, env={"MPI4PY_LIBMPI": "/missing"}))
    assert (done.status, done.json["trials"]) == (0, 3)


def test_a_damaged_line_is_one_warning(shell):
    shell.tune()
    journal = shell.folder / "run/calls/0001/rank-0.jsonl"
    journal.write_text(journal.read_text().replace("complete", "garbled", 1))
    done = shell.islands("status", "run", "--json")
    assert done.json["trials"] == 2
    assert done.err == f"Warning: {journal}, line 2: damaged, and skipped.\n"


def test_a_folder_that_holds_no_run_is_bad_input(shell):
    shell.islands("status", "nowhere").refused("nowhere", "does not exist")
    shell.islands("status", ".").refused("has no run.json")
