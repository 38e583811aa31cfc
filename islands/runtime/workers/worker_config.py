"""What a new worker needs in order to resemble its rank, whenever the nursery was started."""

from __future__ import annotations

import importlib
import os
import sys
import time
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from islands.runtime.ranks.launcher import environment_without_launcher
from islands.runtime.ranks.mpi_import import install_mpi_finder
from islands.runtime.workers import loggers
from islands.runtime.workers.evaluator import Job
from islands.runtime.workers.library_state import capture_settings, restore_assignments, restore_settings
from islands.runtime.workers.payload import PayloadAddress

# Importing these starts no OpenMP team and touches no GPU, so the nursery stays safe to fork.
_PRELOADED = ("pandas", "sklearn", "deap")


def _loaded_libraries() -> list[str]:
    parts = (name.split(".") for name in list(sys.modules))
    return [".".join(p) for p in parts if p[0] in _PRELOADED and len(p) <= 2 and not p[-1].startswith("_")]


def _get_umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask


def _get_script_path() -> str | None:
    return getattr(sys.modules["__main__"], "__file__", None)


def _warning_filters() -> list[tuple[Any, ...]]:
    # By name: a worker must not import a library only to silence it.
    return [
        (action, message, (category.__module__, category.__qualname__), module, line)
        for action, message, category, module, line in warnings.filters
        if isinstance(category, type)
    ]


@dataclass(frozen=True)
class Order:
    payload: PayloadAddress
    variables: dict[str, str]
    memory_limit: int | None
    required_packages: set[str]
    environment: dict[str, str] = field(default_factory=environment_without_launcher)
    folder: Path = field(default_factory=Path.cwd)
    path: list[str] = field(default_factory=lambda: list(sys.path))
    argv: list[str] = field(default_factory=lambda: list(sys.argv))
    libraries: list[str] = field(default_factory=_loaded_libraries)
    filters: list[tuple[Any, ...]] = field(default_factory=_warning_filters)
    logging: list[loggers.LoggerSetup] = field(default_factory=loggers.capture)
    settings: dict[str, Any] = field(default_factory=capture_settings)
    umask: int = field(default_factory=_get_umask)
    script_path: str | None = field(default_factory=_get_script_path)

    def apply_surroundings(self) -> None:
        os.environ.clear()
        os.environ.update(self.environment | self.variables)
        # The script may start MPI itself, but nothing would in a worker.
        os.environ.pop("MPI4PY_RC_INITIALIZE", None)
        if sys.platform != "win32":
            time.tzset()
        os.umask(self.umask)
        os.chdir(self.folder)

    def load_job(self) -> Job:
        """Import what the job needs, and give those modules the state that they have in the rank."""
        sys.path[:], sys.argv[:] = self.path, self.argv
        if self.script_path:
            sys.modules["__main__"].__file__ = self.script_path
        install_mpi_finder()
        # Before the imports, since loading JAX's arrays depends on them, and after, since imports make settings too.
        restore_settings(self.settings, self.required_packages)
        job, state = self.payload.load()
        state.restore()
        restore_settings(self.settings, self.required_packages)
        restore_assignments(state.library_values, self.required_packages)
        loggers.restore(self.logging)
        self._restore_warning_filters()
        return job

    def _restore_warning_filters(self) -> None:
        warnings.resetwarnings()
        for action, message, (home, name), module, line in self.filters:
            if action == "error" and home.partition(".")[0] in self.required_packages:
                importlib.import_module(home)
            if category := getattr(sys.modules.get(home), name, None):
                text, origin = (getattr(pattern, "pattern", pattern) or "" for pattern in (message, module))
                warnings.filterwarnings(action, text, category, origin, line, append=True)
