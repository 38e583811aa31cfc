from tests.cli.command_runner import SEARCH
from tests.support import eventually


def test_the_report_goes_into_the_run_folder_which_still_resumes(shell):
    shell.tune()
    done = shell.islands("report", "run")
    assert (done.status, done.out, done.err) == (0, "run/report.html\n", "")
    assert "3 trials: the budget is spent" in (shell.folder / "run/report.html").read_text()
    assert shell.tune(evaluations=4).status == 0


def test_a_live_run_then_a_killed_one(shell):
    shell.script("train", 'if [ "$1" = 1 ]; then touch waiting; sleep 60; fi; echo "out of <memory>" >&2; exit 3')
    process = shell.start(*SEARCH, "--evaluations", 9, "--run-dir", "<a&b>", "./train", "{trial.id}", "{x}")
    eventually((shell.folder / "waiting").exists)
    page = shell.folder / "new/page.html"
    assert shell.islands("report", "<a&b>", "--output", page).status == 0
    for phrase in ("still running", "<h1>&lt;a&amp;b&gt;</h1>", "out of &lt;memory&gt;"):
        assert phrase in page.read_text()
    assert "Traceback" not in page.read_text()
    process.kill()
    process.wait()
    shell.islands("report", "<a&b>", "-o", page)
    assert "the job was killed" in page.read_text()


def test_bad_input_leaves_nothing_behind(shell):
    shell.islands("report", "nowhere").refused("nowhere", "does not exist")
    assert not (shell.folder / "nowhere").exists()
    shell.islands("report", ".").refused("has no run.json")
    shell.islands("report", ".", "--output", "report.pdf").refused(".html", "report.pdf")
