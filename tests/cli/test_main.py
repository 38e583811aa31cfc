import pytest

from islands.cli.main import islands


@pytest.mark.parametrize("command", [[], *([name] for name in islands.commands)])
def test_every_help_has_an_example(shell, command):
    done = shell.islands(*command, "--help")
    assert done.status == 0
    assert " ".join(["islands", *command]) in done.out.partition("Example:")[2]


def test_help_loads_no_large_library(shell):
    done = shell.finish(shell.start("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}))
    loaded = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "pandas", "scipy", "sklearn", "mpi4py", "deap", "psutil"}


def test_an_unknown_command_is_bad_usage(shell):
    shell.islands("statsu").refused("statsu")


def test_a_bug_keeps_its_traceback(shell, monkeypatch):
    monkeypatch.setattr("islands.analysis.aliases.load_run", lambda _: {}["bug"])
    with pytest.raises(KeyError):
        shell.islands("status", "run")
