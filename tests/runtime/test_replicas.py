"""Processes that an objective starts by importing or running the main module again."""

SETUP = """
import multiprocessing, subprocess
from islands import Real, current_trial, optimize

def search(objective, **options):
    return optimize(objective, {"x": Real(0, 1)}, direction="minimize", max_evaluations=2, **options)

def repeat_command(params):
    # As Lightning does it, or with the script's own path.
    if "LOCAL_RANK" not in os.environ:
        spec = sys.modules["__main__"].__spec__
        command = ["-m", spec.name] if spec and current_trial().id else [sys.argv[0]]
        os.environ["LOCAL_RANK"] = "0"
        subprocess.run([sys.executable, *command, *sys.argv[1:]], env=os.environ | {"LOCAL_RANK": "1"}, check=True)
    with open("calls.txt", "a") as file:
        print(current_trial().id, os.environ["LOCAL_RANK"], params["x"], file=file)
    return params["x"] if os.environ["LOCAL_RANK"] == "0" else None
"""


def test_repeated_command_evaluates_the_trial_of_its_worker(launch, tmp_path):
    (report,) = launch(SETUP + "report(x=search(repeat_command, run_dir='run').trials.score.tolist())").reports()
    expected = [f"{trial} {local_rank} {x}" for trial, x in enumerate(report["x"]) for local_rank in (1, 0)]
    assert (tmp_path / "calls.txt").read_text().splitlines() == expected


def test_repeated_command_without_a_worker_is_an_error_not_a_second_search(launch, tmp_path):
    job = launch(SETUP + "report(states=search(repeat_command, workers=0).trials.state.tolist())")
    assert job.reports()[0]["states"][0] == "failed"
    assert "That needs workers >= 1" in job.output
    assert " 1 " not in (tmp_path / "calls.txt").read_text()


def test_spawned_process_has_the_scripts_definitions_and_state(launch, tmp_path):
    (tmp_path / "config.py").write_text("class Config:\n    offset = 0")
    source = """
from config import Config
Config.offset = 10
class Model:
    def score(self):
        return Config.offset + current_trial().id
def objective(params):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(Model().score)
report(scores=search(objective, timeout=60).trials.score.tolist())
"""
    assert launch(SETUP + source).reports() == [{"scores": [10, 11]}]


def test_objective_can_run_the_script_with_other_arguments_as_a_search_of_its_own(launch):
    source = """
if sys.argv[1:]:
    print(len(search(lambda params: 0, workers=0).trials))
else:
    inner = lambda params: float(subprocess.check_output([sys.executable, sys.argv[0], "inner"]))
    report(scores=search(inner).trials.score.tolist())
"""
    assert launch(SETUP + source).reports() == [{"scores": [2, 2]}]
