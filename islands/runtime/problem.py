"""What a front end hands to a session: the problem, and the options that every front end shares."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from islands.evolution.host import Host, Observer, Place, Start
from islands.evolution.island import IslandSettings
from islands.evolution.records import Record
from islands.evolution.stopping import Limits
from islands.guidance.racing import Race
from islands.runs.fingerprint import Fingerprint
from islands.runs.genome_serializer import GenomeForm
from islands.runtime.result import FinishedTrial
from islands.runtime.workers.evaluator import Evaluator
from islands.runtime.workers.resources import Resources
from islands.space import Params
from islands.validation import check_bool, check_count, check_type

Callback = Callable[[FinishedTrial], object]


@dataclass(frozen=True, kw_only=True)
class Problem:
    """`shape` fingerprints what gives genomes and scores their meaning, and `content` the code and the data.

    Both are computed only when there is another rank or a run folder to compare with.
    """

    evaluator: Evaluator
    settings: IslandSettings
    host: Callable[[Limits, Start, Place, Observer | None], Host]
    form: GenomeForm
    shape: Callable[[], Fingerprint]
    content: Callable[[], Fingerprint]
    given: Sequence[Any] = ()
    raise_failures: bool = False
    race: Race | None = None
    ends_by_itself: bool = False

    def params(self, record: Record) -> Params:
        return self.form.params(record.candidate.genome) | dict(record.outcome.refined or {})


@dataclass(frozen=True, kw_only=True)
class Options:
    limits: Limits
    resources: Resources
    comm: Any = None
    seed: int | None = None
    problem_id: str | None = None
    run_dir: str | os.PathLike[str] | None = None
    callbacks: Sequence[Callback] = ()
    progress: bool = True

    def __post_init__(self) -> None:
        check_count("seed", self.seed, least=0)
        check_type("problem_id", self.problem_id, str | None, "a string")
        check_bool("progress", self.progress)
        is_list = isinstance(self.callbacks, Sequence) and not isinstance(self.callbacks, str | bytes)
        if not is_list or not all(map(callable, self.callbacks)):
            raise ValueError(f"callbacks must be a list of functions, not {self.callbacks!r}.")
        if not isinstance(self.run_dir, str | os.PathLike | None) or self.run_dir == "":
            raise ValueError(f"run_dir must be a path, not {self.run_dir!r}.")


def build_options(arguments: Mapping[str, Any], /, **resources: Any) -> Options:
    """Build `Options` with its `Limits` and `Resources`, each from the `arguments` that are named like its fields.

    `arguments` are those of a front end, and other names in it are ignored. `resources` override them, and must be
    fields of `Resources`.
    """

    def select_arguments(cls: type) -> dict[str, Any]:
        return {field.name: arguments[field.name] for field in fields(cls) if field.name in arguments}

    limits = Limits(**select_arguments(Limits))
    nested: dict[str, Any] = {"limits": limits, "resources": Resources(**select_arguments(Resources) | resources)}
    return Options(**select_arguments(Options) | nested)
