"""Sets up the search of `islands run`. It is `optimize`, with a fingerprint made of the command and its files."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import Any

from islands.programs.program import Program, locate
from islands.programs.program_fingerprint import command_fingerprint, default_run_dir
from islands.programs.template import Template
from islands.runs.run_directory import RunFolder
from islands.runtime.problem import build_options
from islands.runtime.ranks.backoff import say
from islands.runtime.ranks.connect import connect
from islands.runtime.ranks.rank_group import Team
from islands.runtime.result import Result
from islands.runtime.session import Session
from islands.tuning.objective import ObjectiveEvaluator
from islands.tuning.search import Direction, Search
from islands.tuning.space_file import read_space
from islands.tuning.warm_start import starts_from


class ProgramSearch:
    """Every rank makes one. The root alone reads the user's files, and an error on any rank is raised on all."""

    def __init__(
        self,
        *,
        command: tuple[str, ...],
        space_file: Path,
        direction: Direction,
        run_dir: Path | None,
        seed: int | None,
        warm_start: Path | None,
        problem_id: str | None,
        quiet: bool,
        **options: Any,
    ) -> None:
        with closing(Team(connect(None))) as team:
            space = team.on_root(lambda: read_space(space_file))
            search = Search(space, direction)
            search.given = team.on_root(lambda: starts_from(warm_start, search.space) if warm_start else [])
            template = Template(command, search.space)
            team.everywhere(lambda: locate(template.literal_words()[0]))
            self.run_dir = team.on_root(lambda: run_dir or default_run_dir(template, search.shape(), seed, problem_id))
            fingerprint = team.on_root(lambda: command_fingerprint(template, self.run_dir))
            self._problem = search.problem(ObjectiveEvaluator(Program(template), search.space), lambda: fingerprint)
            options |= {"seed": seed, "problem_id": problem_id, "run_dir": self.run_dir, "progress": not quiet}
            self._options = build_options(options)

    def run(self) -> Result:
        with Session(self._options) as session:
            if session.team.is_root and self._options.progress:
                say(f"{'resuming' if RunFolder(self.run_dir).calls() else 'starting'} the run in {self.run_dir}")
            return session.run(self._problem)
