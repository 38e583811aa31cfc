"""The names under which a command shows a run's parameters, where the journal has longer ones."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import NamedTuple, get_type_hints

from islands.files import explain_write_errors, read_optional_json, write_json
from islands.runs.run_directory import RunFolder
from islands.runtime.result import Result
from islands.runtime.run_loading import load_run

FILE = "aliases.json"


class Aliases(NamedTuple):
    """`names` are for parameters. `values` are for a parameter's choices, by their printed form."""

    names: dict[str, str]
    values: dict[str, dict[str, str]]

    def save(self, run_dir: str | os.PathLike[str]) -> None:
        """Before a search, which may yet be refused, so a run that has found something keeps its own."""
        if not (RunFolder(run_dir).manifest() and load_run(run_dir).has_best):
            self.write_file(run_dir)

    def write_file(self, run_dir: str | os.PathLike[str]) -> None:
        directory = RunFolder(run_dir).path
        with explain_write_errors(f"the run folder {directory}"):
            directory.mkdir(parents=True, exist_ok=True)
        write_json(directory / FILE, self._asdict())


def load_as_shown(run_dir: str | os.PathLike[str]) -> Result:
    result = load_run(run_dir)
    if (stored := read_optional_json(RunFolder(run_dir).path / FILE, get_type_hints(Aliases))) is None:
        return result
    names, values = stored["names"], stored["values"]
    params = [
        {names.get(name, name): values[name].get(str(v), v) if name in values else v for name, v in point.items()}
        for point in result.params
    ]
    return replace(result, params=params, names=list(dict.fromkeys(names.get(name, name) for name in result.names)))
