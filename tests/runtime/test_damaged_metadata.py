"""A damaged metadata file is skipped or gives an error that names it. It never hides a journal."""

import json
import shutil
import warnings
from pathlib import Path

import pytest

from islands import ProblemMismatchError, RunFolderError, load_run
from islands.runs import calls
from tests.cli.command_runner import Shell
from tests.runtime.stored import problems

RELEASE_DIRECTORY = Path(__file__).parent / "stored" / "release-0.1.0"


@pytest.fixture(autouse=True)
def shell(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    return Shell(tmp_path, monkeypatch, capfd)


def copy_stored(pattern):
    (source,) = RELEASE_DIRECTORY.glob(pattern)
    shutil.copy(RELEASE_DIRECTORY / "table.csv", ".")
    return shutil.copytree(source, source.relative_to(RELEASE_DIRECTORY))


def write_damaged_versions(path):
    """Writes each damaged version in turn, and then the original."""
    original = path.read_bytes()
    fields = json.loads(original)
    contents = [b"", original[: len(original) // 2], b"\0\xff" * 20, b"null", b"[]", b"{}", b"7", b"[" * 10_000]
    for key in fields:
        contents.append(json.dumps(fields | {key: [[]]}).encode())
        contents.append(json.dumps({name: value for name, value in fields.items() if name != key}).encode())
    for content in contents:
        path.write_bytes(content)
        yield content
    path.write_bytes(original)


@pytest.mark.parametrize("name", ["run.json", "calls/0001/call.json", "calls/0001/end.json"])
def test_run_loads_and_resumes_with_damaged_file(shell, name):
    expected_records = problems.run_optimize(2).records
    for content in write_damaged_versions(Path("optimize", name)):
        with warnings.catch_warnings(action="ignore"):
            assert shell.islands("status", "optimize", "--json").json["trials"] == 2, content
            assert problems.run_optimize(2).records == expected_records, content
        shutil.rmtree("optimize/calls/0002")


def test_empty_end_json_is_reported_and_the_journals_load():
    problems.run_optimize(3)
    Path("optimize/calls/0001/end.json").write_text("")
    with pytest.warns(UserWarning, match=r"end\.json is damaged"):
        assert len(load_run("optimize").trials) == 3


def test_copy_of_damaged_run_json_rejects_another_problem_and_restores_the_file():
    problems.run_optimize(2)
    original = Path("optimize/run.json").read_bytes()
    Path("optimize/run.json").write_text("")
    with pytest.warns(UserWarning, match=r"run\.json is damaged"):
        with pytest.raises(ProblemMismatchError):
            problems.run_optimize(3, lambda params: 0)
        problems.run_optimize(3)
    assert Path("optimize/run.json").read_bytes() == original


def test_damaged_run_json_without_a_copy_is_named(shell):
    for _ in write_damaged_versions(copy_stored("optimize") / "run.json"):
        for command in ("status", "export"):
            shell.islands(command, "optimize").refused("run.json is damaged")
        with pytest.raises(RunFolderError, match=r"run\.json is damaged"):
            problems.run_optimize(9)
    assert len(load_run("optimize").records) == 8


@pytest.mark.parametrize("content", [b"", b"nan", b"inf", b"1e30", b"\xff\0"])
def test_damaged_heartbeat_of_another_machine_does_not_block_a_resume(monkeypatch, content):
    monkeypatch.setattr(calls, "BEAT_INTERVAL", 0.01)
    call_directory = copy_stored("search") / "calls" / "0001"
    (call_directory / "end.json").unlink()
    (call_directory / "heartbeat").write_bytes(content)
    assert load_run("search").stop_reason == "killed"
    assert not calls.Call(call_directory).is_live()


def test_live_call_with_damaged_call_json_still_excludes_a_second_job(monkeypatch):
    monkeypatch.setattr(calls, "BEAT_INTERVAL", 0.05)
    claim = calls.Claim(calls.Call(Path("optimize/calls/0001")), {})
    Path("optimize/calls/0001/call.json").write_text("")
    try:
        with pytest.warns(UserWarning, match=r"call\.json"), pytest.raises(RunFolderError, match="in use"):
            problems.run_optimize(1)
    finally:
        claim.release("error")


def test_damaged_aliases_are_skipped(shell):
    for _ in write_damaged_versions(copy_stored("xgboost") / "aliases.json"):
        command_result = shell.islands("status", "xgboost", "--json")
        assert (command_result.json["trials"], "aliases.json is damaged" in command_result.err) == (2, True)


@pytest.mark.parametrize("name", ["model.json", "rules.json"])
def test_predict_names_damaged_file(shell, name):
    directory = copy_stored("runs/table-rules-*")
    for _ in write_damaged_versions(directory / name):
        shell.islands("predict", directory, "table.csv").refused(name)


def test_predict_names_damaged_pickle_of_format_1(shell):
    path = copy_stored("xgboost") / "model.pickle"
    for content in (b"", path.read_bytes()[:100], b"N."):
        path.write_bytes(content)
        shell.islands("predict", "xgboost", "table.csv").refused("Cannot load", "model.pickle")


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [("run.json", "weights", [float("nan")]), ("run.json", "weights", [1, 1]), ("model.json", "classes", [])],
)
def test_predict_names_invalid_value_of_valid_type(shell, name, key, value):
    directory = copy_stored("runs/table-tree-*")
    assert shell.islands(*problems.TUNE, "--evaluations", 3).status == 0
    path = directory / name
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: value}))
    shutil.rmtree(directory / "calls" / "0002")  # with its copy of run.json
    shell.islands("predict", directory, "table.csv").refused(f"{name} is damaged", repr(key))


def test_tune_replaces_damaged_model_files(shell):
    directory = copy_stored("runs/table-tree-*")
    for name in ("model.json", "model.pickle", "aliases.json"):
        (directory / name).write_text("")
    assert shell.islands(*problems.TUNE, "--evaluations", 3).status == 0
    assert shell.islands("predict", directory, "table.csv").status == 0
    assert "max_depth" in shell.islands("status", directory, "--json").json["best_params"]


def test_damaged_or_missing_study_json_is_named():
    path = copy_stored("study") / "study.json"
    for _ in write_damaged_versions(path):
        with pytest.raises(RunFolderError, match=r"study\.json is damaged"):
            problems.run_study(2, -problems.Y)
    path.unlink()
    with pytest.raises(RunFolderError, match=r"no study\.json"):
        problems.run_study(2, -problems.Y)
