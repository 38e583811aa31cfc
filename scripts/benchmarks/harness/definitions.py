"""The classes that define a benchmark.

A stored result is valid while the fields of its task and its tuner are unchanged. Fields with `compare=False` are
exempt, so they must not affect what a run measures.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, ClassVar, dataclass_transform

from .. import adapters

Metrics = dict[str, Any]
"""The measurements of one run, as JSON values. Speed-up tables and plots read the keys `curve` and `budget`."""


@dataclass_transform(eq_default=False, field_specifiers=(field,))
class _Settings:
    """Makes every subclass a frozen dataclass, so that a missing decorator cannot omit its fields from the digest."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False)(cls)


class TunerSpec(_Settings):
    """A function of `adapters/<adapter>_adapter.py`, and the keyword arguments that it is called with."""

    name: str = field(compare=False)
    adapter: str = field(compare=False)
    function: str = field(default="", compare=False)  # Required only by `load_function`.
    options: Mapping[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    rank_count: int = 1  # Above 1, `Task.measure` runs on every rank of an MPI job, and rank 0's result is stored.
    core_count: int = 1
    reuses_process: bool = False  # If true, the runs of one seed share a process. Otherwise each pays the start-up.
    preload: Sequence[str] = field(default=(), compare=False)  # Lazy imports to exclude from timings: module[:name].
    packages: Sequence[str] = field(default=(), compare=False)  # Required distributions other than the adapter's.
    seed_count: int | None = field(default=None, compare=False)  # Replaces the benchmark's default.

    def import_adapter(self) -> ModuleType:
        for name in self.preload:
            resolve_name(name)
        return import_module(f"{adapters.__name__}.{self.adapter}_adapter")

    def load_function(self) -> Callable[..., Any]:
        return partial(getattr(self.import_adapter(), self.function), **self.options)


class Task(_Settings, ABC):
    """A problem and its budget. A subclass declares every setting as an annotated field, and implements `measure`."""

    name: str = field(compare=False)
    _: KW_ONLY
    group: str = field(default="", compare=False)
    max_seed_count: int | None = field(default=None, compare=False)

    revision: ClassVar[int] = 1  # Increment it when a change to the code of `measure` invalidates stored results.
    uses_all_cores: ClassVar[bool] = False  # For tasks that start several processes. They run alone.
    packages: ClassVar[Sequence[str]] = ()

    @property
    def data_files(self) -> Sequence[str]:
        """The files that `measure` reads, relative to the data directory."""
        return ()

    def accepts_tuner(self, tuner: TunerSpec) -> bool:
        return True

    @abstractmethod
    def measure(self, run: "Run") -> Metrics:
        """Apply `run.tuner` to this task. The harness calls it in a child process, pinned to its cores."""


@dataclass(frozen=True)
class Run:
    task: Task
    tuner: TunerSpec
    seed: int
    data_directory: Path | None
    work_directory: Path  # Empty when `Task.measure` starts.


Results = dict[Task, dict[str, list[Metrics]]]
"""Valid results by task and tuner name, in seed order. Tasks and tuners without any are omitted."""


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    tasks: Sequence[Task]
    toy_tasks: Sequence[Task]  # They run the same code in a few seconds, for tests.
    tuners: Sequence[TunerSpec]
    seed_count: int
    format_report: Callable[[Results, str | None], str]  # The second argument is the value of --baseline.
    default_tasks: Sequence[str] = ("*",)
    cost_unit: str | None = None  # The unit of a curve's costs, if the runs have curves.
