"""The main module of a process that an objective starts by repeating its worker's command. See `replica`."""

import sys

from islands.runs.current_trial import enter_trial
from islands.runtime.workers.replica import load_replica, run_replica

if __name__ == "__main__":
    run_replica()
elif __name__ == "__mp_main__":
    # multiprocessing replaces the main module by these globals, and then looks up the script's classes in it.
    _main_module = sys.modules["__main__"]
    _job, _task = load_replica()
    globals().update({name: value for name, value in vars(_main_module).items() if not name.startswith("__")})
    if _task:
        enter_trial(_job.get_trial(_task))
