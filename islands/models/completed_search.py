"""Records that a search has ended while its `islands tune` command has not, so that a repeat only fits the model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from islands.files import read_optional_json, write_json
from islands.runs.genome_serializer import ChoiceResolver
from islands.runs.run_directory import RunFolder
from islands.runtime.result import Result
from islands.runtime.run_loading import load_run
from islands.space import Space

FILE = "search-completed.json"


@dataclass(frozen=True)
class CompletedSearch:
    """`command_digest` covers the problem and the limits: a command with others continues the search."""

    run_dir: Path
    command_digest: str

    def save_marker(self) -> None:
        write_json(self.run_dir / FILE, self._build_marker())

    def remove_marker(self) -> None:
        (self.run_dir / FILE).unlink(missing_ok=True)

    def has_marker(self) -> bool:
        return read_optional_json(self.run_dir / FILE, {"command": str, "call": str}) == self._build_marker()

    def load_result(self, space: Space) -> Result:
        result, resolver = load_run(self.run_dir), ChoiceResolver(space)
        return replace(result, params=[resolver.resolve_params(params) for params in result.params])

    def _build_marker(self) -> dict[str, str]:
        calls = RunFolder(self.run_dir).calls()
        return {"command": self.command_digest, "call": calls[-1].folder.name if calls else ""}
