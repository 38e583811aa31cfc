"""YAHPO Gym's single-objective suite: surrogate models that predict a real task's accuracy and training time.

The models are from github.com/slds-lmu/yahpo_data, version 1.0.2.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from islands import Categorical, Integer, Real
from islands.space import Params

from ..harness.definitions import Run, Task

INSTANCES = {
    "tuning": (
        "rbv2_xgboost/12",
        "rbv2_xgboost/16",
        "rbv2_xgboost/1501",
        "rbv2_rpart/14",
        "lcbench/167168",
        "lcbench/189873",
    ),
    # One per family, chosen before any tuning. Both instances of data set 40499 are here, so no tuning task uses it.
    "held-out": ("rbv2_xgboost/40499", "rbv2_rpart/40499", "lcbench/189906"),
}
MAX_EPOCH = 52


class YahpoTask(Task):
    instance: str
    budget: int

    packages = ("onnxruntime",)

    @property
    def data_files(self) -> list[str]:
        family = self.instance.split("/")[0]
        return [f"yahpo/{family}/{name}" for name in ("config_space.json", "encoding.json", "model.onnx")]

    def load_model(self, run: Run) -> "YahpoModel":
        return YahpoModel(self.instance, *(run.data_directory / name for name in self.data_files))


@dataclass(frozen=True)
class _Family:
    """The column order of one model, which its ONNX file does not record."""

    categorical_columns: tuple[str, ...]  # The first is the instance's id.
    numeric_columns: tuple[str, ...]
    full_fidelity: Mapping[str, float]
    score_column: int
    seconds_column: int
    max_score: float


_FAMILIES = {
    "rbv2_xgboost": _Family(
        categorical_columns=("task_id", "booster", "num.impute.selected.cpo"),
        numeric_columns=(
            "nrounds",
            "eta",
            "gamma",
            "lambda",
            "alpha",
            "subsample",
            "max_depth",
            "min_child_weight",
            "colsample_bytree",
            "colsample_bylevel",
            "rate_drop",
            "skip_drop",
            "trainsize",
            "repl",
        ),
        full_fidelity={"trainsize": 1, "repl": 10},
        score_column=0,
        seconds_column=6,
        max_score=1,
    ),
    "rbv2_rpart": _Family(
        categorical_columns=("task_id", "num.impute.selected.cpo"),
        numeric_columns=("cp", "maxdepth", "minbucket", "minsplit", "trainsize", "repl"),
        full_fidelity={"trainsize": 1, "repl": 10},
        score_column=0,
        seconds_column=6,
        max_score=1,
    ),
    "lcbench": _Family(
        categorical_columns=("OpenML_task_id",),
        numeric_columns=(
            "epoch",
            "batch_size",
            "learning_rate",
            "momentum",
            "weight_decay",
            "num_layers",
            "max_units",
            "max_dropout",
        ),
        full_fidelity={"epoch": MAX_EPOCH},
        score_column=1,
        seconds_column=0,
        max_score=100,
    ),
}


class YahpoModel:
    """The model of one instance, such as "lcbench/167168"."""

    def __init__(self, instance: str, space_path: Path, encoding_path: Path, model_path: Path) -> None:
        family_name, instance_id = instance.split("/")
        self._family = _FAMILIES[family_name]
        self._fixed = {self._family.categorical_columns[0]: instance_id, **self._family.full_fidelity}
        self._codes = json.loads(encoding_path.read_text())
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model_path, options, providers=["CPUExecutionProvider"])
        self.space = {name: parameter for name, parameter in _read_space(space_path).items() if name not in self._fixed}

    def evaluate_params(self, params: Params) -> tuple[float, float]:
        """Return the accuracy, from 0 to 1, and the training seconds at full fidelity."""
        [row], family = self._predict_rows(params, [{}]), self._family
        return float(row[family.score_column]) / family.max_score, float(row[family.seconds_column])

    def predict_learning_curve(self, params: Params) -> list[float]:
        """Return the accuracy after each epoch. Only `lcbench` has epochs."""
        rows = self._predict_rows(params, [{"epoch": epoch} for epoch in range(1, MAX_EPOCH + 1)])
        return (rows[:, self._family.score_column].astype(float) / self._family.max_score).tolist()

    def _predict_rows(self, params: Params, fidelities: Sequence[Mapping[str, float]]) -> np.ndarray:
        # The models were trained with 0 for inactive parameters, which `params` omits.
        values = dict.fromkeys(self.space, 0) | params | self._fixed
        rows = [values | fidelity for fidelity in fidelities]
        codes = [[self._codes[name][row[name]] for name in self._family.categorical_columns] for row in rows]
        numbers = [[row[name] for name in self._family.numeric_columns] for row in rows]
        return self._session.run(None, {"x_cat": np.array(codes, np.int32), "x_cont": np.array(numbers, np.float32)})[0]


class EpochTrainer:
    """Replays learning curves, counts their epochs against `budget`, and records the completed trainings."""

    max_epoch = MAX_EPOCH

    def __init__(self, model: YahpoModel, budget: int) -> None:
        self._model, self.space, self.budget = model, model.space, budget
        self._epoch_count = 0
        self.completed: list[tuple[int, float]] = []  # The total epoch count so far, and the final score.

    def is_exhausted(self) -> bool:
        return self._epoch_count >= self.budget

    def train(self, params: Params) -> Iterator[float]:
        for epoch, score in enumerate(self._model.predict_learning_curve(params), start=1):
            self._epoch_count += 1
            if epoch == MAX_EPOCH and self._epoch_count <= self.budget:
                self.completed.append((self._epoch_count, score))
            yield score


def _read_space(path: Path) -> dict[str, Categorical | Integer | Real]:
    config = json.loads(path.read_text())
    conditions = {
        rule["child"]: {rule["parent"]: tuple(rule["values"] if rule["type"] == "IN" else [rule["value"]])}
        for rule in config["conditions"]
    }
    return {
        entry["name"]: _parse_parameter(entry, conditions.get(entry["name"])) for entry in config["hyperparameters"]
    }


def _parse_parameter(entry: Mapping[str, Any], when: Mapping[str, Any] | None) -> Categorical | Integer | Real:
    if entry["type"] == "categorical":
        return Categorical(tuple(entry["choices"]), when=when)
    parameter_class = Integer if entry["type"] == "uniform_int" else Real
    return parameter_class(entry["lower"], entry["upper"], log=entry["log"], when=when)
