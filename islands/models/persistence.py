"""A model in a run folder: `model.json` describes it, and a second file holds it."""

from __future__ import annotations

import hashlib
import io
import pickle
import platform
import warnings
from dataclasses import asdict, dataclass
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, get_type_hints

from sklearn.exceptions import InconsistentVersionWarning

from islands.exceptions import DamagedFileError, RunFolderError, format_message
from islands.files import encode_json, read_versioned_json, write_files
from islands.models.columns import Kind, plain_categories
from islands.models.dataset import Dataset
from islands.models.dates import DAY_FIRST, MONTH_FIRST
from islands.models.model_resolution import allow_own_modules
from islands.models.staleness import check_model_is_current
from islands.rules.classifier import RuleSetClassifier
from islands.runs.fingerprint import Fingerprint
from islands.runs.problem_identity import ProblemIdentity, build_mismatch_error
from islands.runs.run_directory import RunFolder
from islands.runtime.ranks.pickling import dumps

FORMAT = 2
CARD, PICKLE, RULES = "model.json", "model.pickle", "rules.json"
_LIBRARIES = {"scikit-learn": "sklearn", **{name: name for name in ("numpy", "pandas", "lightgbm", "xgboost")}}


@dataclass(frozen=True)
class Card:
    """`problem` tells whose model it is. A pipeline predicts places in `classes`, which is empty for regression.

    A pipeline has the parameters of `trial`, and its file has the checksum `sha256`. Format 1 has neither.
    """

    file: str
    columns: dict[str, str]
    categories: dict[str, list[str]]
    ignored_columns: list[str]
    date_order: str | None
    missing: list[str]
    not_missing: list[str]
    target: str
    classes: list[Any]
    versions: dict[str, str]
    problem: Fingerprint
    trial: int | None = None
    sha256: str | None = None
    format: int = FORMAT


_SCHEMA = get_type_hints(Card) | {
    "file": (PICKLE, RULES),
    "columns": dict[str, tuple(Kind)],  # type: ignore[misc]
    "date_order": (None, DAY_FIRST, MONTH_FIRST),
    "classes": list[str | float | bool],
}
_SCHEMAS = {1: {key: _SCHEMA[key] for key in _SCHEMA if key not in ("trial", "sha256")}, FORMAT: _SCHEMA}


def require_room(run_dir: Path, problem: Fingerprint) -> None:
    """Refuses a folder in which saving would destroy anything but an earlier model of this very problem."""
    try:
        card = _read_card(run_dir)
    except DamagedFileError as error:
        if not RunFolder(run_dir).manifest():
            message = format_message("{} Remove the model's files, or pass a different {run_dir}.", error)
            raise DamagedFileError(message) from None
        return  # The search compares the problem with run.json, and its model replaces the damaged one.
    if card:
        is_same_command = problem.keys() == card.problem.keys()
        stored = ProblemIdentity(card.problem, {}, digest_format=card.format)
        changed = ProblemIdentity(problem, {}).find_changes(stored) if is_same_command else "the command"
        if changed:
            raise build_mismatch_error(run_dir, "the model", changed)
    elif taken := [name for name in (PICKLE, RULES) if (run_dir / name).exists()]:
        template = "{} already exists, but {} is missing. Pass a different {run_dir}."
        raise RunFolderError(format_message(template, run_dir / taken[0], run_dir / CARD))


def save(run_dir: Path, model: Any, dataset: Dataset, problem: Fingerprint, trial: int | None = None) -> None:
    is_rules = isinstance(model, RuleSetClassifier)
    file, content = (RULES, model.to_json().encode()) if is_rules else (PICKLE, dumps(model))
    card = Card(
        file=file,
        columns={name: kind.value for name, kind in dataset.kinds.items()},
        categories=plain_categories(dataset.X),
        ignored_columns=list(dataset.ignored),
        date_order=dataset.date_order,
        missing=list(dataset.table.missing),
        not_missing=list(dataset.table.not_missing),
        target=dataset.target.name,
        classes=dataset.target.classes,
        versions={} if is_rules else _versions_in(content),
        problem=problem,
        trial=trial,
        # Rules are validated when they are read, and may be edited.
        sha256=None if is_rules else hashlib.sha256(content).hexdigest(),
    )
    require_room(run_dir, problem)
    # The card first: without one, the next call would not know the model for its own.
    write_files({run_dir / CARD: encode_json(asdict(card)), run_dir / file: content})


def load(run_dir: Path) -> tuple[Card, Any]:
    card = _read_card(run_dir)
    if card is None or not (path := run_dir / card.file).exists():
        problem = "holds no saved model" if run_dir.is_dir() else "is not a folder"
        raise RunFolderError(f"{run_dir} {problem}. `islands tune` and `islands rules` save one when they finish.")
    if card.file == RULES:
        try:
            return card, RuleSetClassifier.from_json(path.read_bytes())
        except ValueError as error:
            raise DamagedFileError(f"Cannot load {path}. {error}") from None
    model = _unpickle(path, card)
    if len(getattr(model, "classes_", card.classes)) != len(card.classes):
        raise DamagedFileError(f"{run_dir / CARD} is damaged: 'classes' does not match the model.")
    check_model_is_current(run_dir, model, card.trial)
    return card, model


def _read_card(run_dir: Path) -> Card | None:
    stored = read_versioned_json(run_dir / CARD, _SCHEMAS)
    if stored and not stored[1]["columns"]:
        raise DamagedFileError(f"{run_dir / CARD} is damaged: 'columns' is empty.")
    return stored and Card(**stored[1])


class _ModelUnpickler(pickle.Unpickler):
    """Models of release 0.1.0 name the module that `Relabelled` had then."""

    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(module.replace("islands.cli.modelling.", "islands.models."), name)


def _unpickle(path: Path, card: Card) -> Any:
    changed = [f"{name} {old} (here {new})" for name, old in card.versions.items() if (new := _version(name)) != old]
    saved_with = f" It was saved with {', '.join(changed)}." if changed else ""
    cure = "The same `islands tune` command fits it anew."
    allow_own_modules()
    try:
        content = path.read_bytes()
        if card.sha256 not in (None, hashlib.sha256(content).hexdigest()):
            raise ValueError(f"it does not have the checksum in {CARD}")
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            model = _ModelUnpickler(io.BytesIO(content)).load()
        if not hasattr(model, "predict"):
            raise TypeError(f"it holds a {type(model).__name__}, not a model")
    except Exception as error:
        raise RunFolderError(f"Cannot load {path}: {error}.{saved_with} {cure}") from None
    if changed:
        warnings.warn(f"{path} may predict wrongly.{saved_with} {cure}", stacklevel=2)
    return model


def _versions_in(content: bytes) -> dict[str, str]:
    """A pickle names the modules that it needs."""
    used = [name for name, module in _LIBRARIES.items() if f"{module}.".encode() in content]
    return {name: _version(name) for name in ("python", "islands-hpo", *used)}


def _version(name: str) -> str:
    if name == "python":
        return ".".join(platform.python_version_tuple()[:2])
    try:
        # By module, because XGBoost comes in distributions of several names.
        return import_module(_LIBRARIES[name]).__version__ if name in _LIBRARIES else metadata.version(name)
    except ImportError:
        return "none"
