"""A full disk stops the run, and no trial is recorded as failed for it."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from islands import Real, RunFolderError, current_trial, load_run, optimize
from islands.files import write_files
from tests.support import ROOT

# The program hides the cause, as many libraries do. Then the disk is emptied and the same command resumes.
TMPFS_SCRIPT = """
mount -t tmpfs -o size=256k tmpfs disk || exit
echo mounted
echo 'x = [1, 2]' > space.toml
program='test -e "$2/../../../enough" || head -c 1000000 /dev/zero > "$2/data" 2> /dev/null && echo $1'
set -- "$1" -m islands run --space space.toml --direction minimize --evaluations 2 --run-dir disk/run --json
"$@" -- sh -c "$program" sh {x} {trial.folder}
echo "status $?"
rm disk/run/trials/*/data
touch disk/enough
"$@" -- sh -c "$program" sh {x} {trial.folder}
"""


def run_search(objective, run_dir):
    options = {"direction": "minimize", "max_evaluations": 4, "workers": 0, "progress": False, "problem_id": "disk"}
    return optimize(objective, {"x": Real(0, 1)}, run_dir=run_dir, **options)


@pytest.mark.parametrize("is_wrapped", [False, True])
@pytest.mark.parametrize("error_number", [errno.ENOSPC, errno.EDQUOT])
def test_full_disk_in_objective_stops_the_run_and_the_trial_is_repeated(tmp_path, error_number, is_wrapped):
    def save_checkpoint(params):
        if current_trial().id < 2:
            return 0
        error = OSError(error_number, os.strerror(error_number))
        if is_wrapped:
            raise RuntimeError("checkpoint failed") from error
        raise error

    with pytest.raises(RunFolderError, match=f"{tmp_path}/trials/2 .*{os.strerror(error_number)}"):
        run_search(save_checkpoint, tmp_path)
    assert load_run(tmp_path).trials["state"].tolist() == ["complete"] * 2
    assert run_search(lambda params: 0, tmp_path).trials["state"].tolist() == ["complete"] * 4


def test_other_os_error_is_a_failed_trial(tmp_path):
    def read_missing_file(params):
        return current_trial().id or (current_trial().folder / "missing").read_text()

    assert run_search(read_missing_file, tmp_path).trials["state"].tolist() == ["failed"] + ["complete"] * 3


def test_write_files_keeps_earlier_files_when_the_disk_fills(tmp_path, monkeypatch):
    paths = [tmp_path / "model.json", tmp_path / "model.pickle"]
    write_files(dict.fromkeys(paths, b"old"))

    def sync_small_file(descriptor):
        if os.fstat(descriptor).st_size > 3:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", sync_small_file)
    with pytest.raises(RunFolderError, match=f"{paths[1]}: No space left"):
        write_files({paths[0]: b"new", paths[1]: b"new and large"})
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == dict.fromkeys(paths, b"old")


@pytest.mark.skipif(not Path("/usr/bin/unshare").exists(), reason="A private mount needs unshare.")
def test_program_that_fills_a_real_disk_stops_the_run(tmp_path):
    (tmp_path / "disk").mkdir()
    command = ["unshare", "--mount", "sh", "-c", TMPFS_SCRIPT, "sh", sys.executable]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    if "mounted" not in process.stdout:
        pytest.skip(f"This user cannot mount a tmpfs: {process.stderr}")
    assert "status 2" in process.stdout, process
    assert f"{tmp_path}/disk/run/trials/0 could not finish (No space left on device)" in process.stderr
    assert '"counts": {"complete": 2, "pruned": 0, "failed": 0' in process.stdout
