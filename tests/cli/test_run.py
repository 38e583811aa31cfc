import json
import signal

import pytest

from islands import load_run
from tests.cli.command_runner import SEARCH
from tests.support import eventually


def test_it_finds_the_best_setting_and_keeps_every_trials_output(shell):
    shell.write("space.toml", "x = { integer = [-3, 6] }")
    shell.script("train", 'echo "tried $1" >&2; echo $((($1 - 2) * ($1 - 2)))')
    found = shell.tune("--json", "--workers", 2, evaluations=10).json
    assert (found["state"], found["best_params"], found["best_score"]) == ("finished", {"x": 2}, 0)
    kept = {path.name: path.read_text() for path in shell.folder.glob(f"run/trials/{found['best_trial']}/*")}
    assert kept == {"command.txt": "./train 2\n", "stdout.txt": "0\n", "stderr.txt": "tried 2\n"}
    assert len(list(shell.folder.glob("run/trials/*/stdout.txt"))) == 10


@pytest.mark.parametrize(
    "body",
    [
        "exec bash -c 'exec > >(while read line; do sleep 0.1; echo $line; done); echo 100; echo 0.5'",
        "echo 100; echo 0.5 > /dev/stdout",
        "sleep 1000 & echo 100; echo 0.5",
    ],
)
def test_output_arrives_whole_however_it_is_routed(shell, body):
    shell.script("train", body)
    assert shell.tune("--json", evaluations=1).json["best_score"] == 0.5
    assert (shell.folder / "run/trials/0/stdout.txt").read_text() == "100\n0.5\n"


def test_a_changed_file_that_a_choice_names_is_refused(shell):
    shell.write("space.toml", 'x = ["a.cfg", "b.cfg"]')
    shell.script("train", 'cat "$1"')
    for name in ("a.cfg", "b.cfg"):
        shell.write(name, "1")
    assert shell.tune(evaluations=1).status == 0
    shell.write("b.cfg", "2")
    shell.tune(evaluations=2).refused("the file b.cfg")


def test_a_problem_id_finds_the_default_folder_of_a_changed_command(shell):
    words = [*SEARCH, "--evaluations", 1, "--problem-id", "mine", "--json", "./train", "{x}"]
    assert shell.islands(*words).json["run_dir"] == shell.islands(*words, "-v").json["run_dir"]


def test_values_never_meet_a_shell(shell):
    values = ["a b", "$(touch made); `touch made`", "*", "007", "été", "{x}"]
    shell.write("space.toml", f"x = {json.dumps(values)}")
    shell.script("train", 'printf "%s\\n" "$@" >> seen; echo 1')
    assert shell.tune(evaluations=6).status == 0
    assert sorted((shell.folder / "seen").read_text().splitlines()) == sorted(values)
    assert not (shell.folder / "made").exists()


def test_a_choice_that_the_locale_cannot_pass_is_refused(shell):
    shell.write("space.toml", r'x = ["caf\u00e9"]')
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    shell.finish(shell.start(*SEARCH, "--time", 1, "./train", "{x}", env=ascii_only)).refused("LC_ALL=C.UTF-8")


def test_the_default_folder_resumes_the_same_command_only(shell):
    def tune(evaluations, *command):
        return shell.islands(*SEARCH, "--evaluations", evaluations, "--json", "./train", *command).json

    first, again, other = tune(2, "{x}"), tune(4, "{x}"), tune(1, "{x}", "--fast")
    assert first["run_dir"] == again["run_dir"] != other["run_dir"]
    assert (first["trials"], again["trials"], other["trials"]) == (2, 4, 1)


def test_a_mended_program_starts_afresh_and_its_failures_are_kept(shell):
    words = [*SEARCH, "--evaluations", 2, "--json", "./train", "{x}"]
    shell.script("train", "exit 1")
    broken = shell.islands(*words).json
    shell.script("train", "echo 1")
    mended = shell.islands(*words).json
    assert (mended["run_dir"], mended["counts"]["complete"]) == (broken["run_dir"], 2)
    assert len(load_run(broken["run_dir"] + "/failed/0001").records) == 2


@pytest.mark.parametrize(
    ("file", "text", "part"),
    [
        ("train", "#!/bin/sh\necho 1\n", "the program ./train"),
        ("model.py", "changed", "the file model.py"),
        ("data.csv", "changed", "the file data.csv"),
        ("space.toml", "x = { real = [0, 2] }", "the space's parameter `x`"),
    ],
)
def test_a_changed_problem_is_refused_by_name(shell, file, text, part):
    command = ["./train", "{x}", "model.py", "--data=data.csv"]
    shell.write("model.py", "")
    shell.write("data.csv", "")
    shell.tune(command=command)
    shell.write(file, text)
    shell.tune(evaluations=5, command=command).refused(f"Changed: {part}.", "--warm-start", "--problem-id")
    assert len(load_run("run").records) == 3


def test_a_changed_command_line_needs_a_problem_id(shell):
    shell.tune()
    command = ["./train", "{x}", "--verbose"]
    shell.tune(evaluations=5, command=command).refused("Changed: the command line.")
    assert shell.tune("--problem-id", "same", "--json", evaluations=5, command=command).json["trials"] == 5


def test_more_budget_other_resources_and_the_programs_own_output_are_the_same_problem(shell):
    shell.script("train", 'echo "$1" | tee -a "$2"')
    command = ["./train", "{x}", "log.txt", "y" * 5000]
    shell.tune(command=command)
    assert shell.tune("--workers", 2, "--timeout", "1h30m", evaluations=5, command=command).status == 0
    assert len((shell.folder / "log.txt").read_text().splitlines()) == 5


def test_a_warm_start_tries_the_old_best_first(shell):
    best = shell.tune("--json").json["best_params"]
    new = shell.islands(*SEARCH, "--evaluations", 1, "--warm-start", "run", "--json", "./train", "{x}")
    assert new.json["best_params"] == best


def test_a_seed_repeats_the_run(shell):
    for name in ("run", "again"):
        shell.tune("--seed", 5, "--run-dir", name)
    assert load_run("run").params == load_run("again").params


@pytest.mark.parametrize(
    ("options", "reason"),
    [(["--time", "0.3s"], "max_time"), (["--target", 2], "target"), (["--patience", 2], "patience")],
)
def test_each_limit_ends_the_run(shell, options, reason):
    shell.script("train", "echo 1")
    assert shell.tune(*options, "--json", evaluations=10**6).json["stop_reason"] == reason


def test_resources_reach_the_program(shell, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6")
    shell.script("train", 'echo "$OMP_NUM_THREADS $CUDA_VISIBLE_DEVICES" > seen; echo 1')
    shell.tune("--threads", 3, "--gpus-per-worker", 2, evaluations=1)
    assert (shell.folder / "seen").read_text() == "3 4,5\n"


def test_failures_and_timeouts_are_counted_and_the_search_goes_on(shell):
    shell.write("space.toml", "x = ['hang', 'crash', 'nan', '-inf']")
    shell.script("train", 'case $1 in hang) sleep 60 ;; crash) exit 1 ;; esac; echo "$1"')
    found = shell.tune("--timeout", 1, "--json", evaluations=4).json
    assert found["counts"] == {"complete": 1, "pruned": 0, "failed": 2, "timeout": 1}
    assert found["best_score"] == "-inf"


def test_a_run_without_any_score_fails_with_the_programs_own_words(shell):
    shell.script("train", "echo no such option >&2; exit 2")
    done = shell.tune("--json")
    done.refused("exited with status 2", "no such option", "run/trials/0", status=1)
    assert (done.json["state"], done.json["best_score"]) == ("failed", None)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("./train {x}", "--evaluations, --time or both"),
        ("--time 10:00 ./train {x}", "such as 90s"),
        ("--time 1h30 ./train {x}", "such as 90s"),
        ("--time 0 ./train {x}", "positive"),
        ("--time 1 --workers 0 ./train {x}", "--workers"),
        ("--time 1 --memory-limit lots ./train {x}", "--memory-limit must"),
        ("--time 1 --warm-start nowhere ./train {x}", "nowhere is not a run folder"),
        ("--time 1 --run-dir train ./train {x}", "Cannot write to the run folder"),
        ("--time 1 ./missing {x}", "'./missing' was not found"),
        ("--time 1 train {x}", "write ./train"),
        ("--time 1 ./space.toml {x}", "chmod +x"),
        ("--time 1 ./train {y}", "Unknown placeholder {y}"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(shell, words, cause):
    shell.islands(*SEARCH, *words.split()).refused(cause)
    assert not (shell.folder / "runs").exists()


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 75)])
def test_a_stopped_run_prints_the_best_so_far_and_resumes(shell, number, status):
    shell.script("train", 'if [ "$2" = 2 ] && mkdir waiting; then sleep 60; fi; echo "$1"')
    command = ["./train", "{x}", "{trial.id}"]
    process = shell.start(*SEARCH, "--evaluations", 5, "--run-dir", "run", "--json", *command)
    eventually((shell.folder / "waiting").exists)
    process.send_signal(number)
    done = shell.finish(process)
    assert (done.status, done.json["state"], done.json["trials"]) == (status, "stopped", 2)
    assert shell.tune("--json", evaluations=5, command=command).json["counts"]["complete"] == 5


def test_under_mpirun_the_ranks_share_one_budget_and_print_once(shell):
    shell.script("train", 'sleep 0.1; echo "$1"')
    done = shell.finish(shell.start(*SEARCH, "--evaluations", 12, "--json", "./train", "{x}", ranks=2))
    assert (done.status, done.json["trials"]) == (0, 12)
    assert {record.rank for record in load_run(done.json["run_dir"]).records} == {0, 1}


def test_under_mpirun_an_error_is_printed_once(shell):
    shell.finish(shell.start(*SEARCH, "--evaluations", 1, "./train", "{y}", ranks=2)).refused("{y}")


def test_resume_rejects_change_past_the_prefix_that_digest_format_1_hashes(shell, monkeypatch):
    monkeypatch.setattr("islands.programs.program_fingerprint.FORMAT_1_HASHED_BYTES", 4)
    shell.write("rows.csv", "1,2,3")
    command = ("./train", "{x}", "rows.csv")
    assert shell.tune(evaluations=1, command=command).status == 0
    shell.write("rows.csv", "1,2,4")
    shell.tune(evaluations=2, command=command).refused("Changed: the file rows.csv")
