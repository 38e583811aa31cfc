"""Weka's implementation of RIPPER, JRip, with its default settings."""

import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from ..harness.definitions import Metrics
from ..problems.rule_fold import RuleFold
from . import WEKA_JAR


def fit_rules(fold: RuleFold) -> Metrics:
    """The seconds are the time that Weka reports for building the model."""
    header, lines = _format_arff(fold.table)
    with tempfile.TemporaryDirectory() as directory:
        train_path, test_path = Path(directory, "train.arff"), Path(directory, "test.arff")
        for path, rows in ((train_path, fold.train_rows), (test_path, fold.test_rows)):
            path.write_text("\n".join([*header, *lines[rows]]))
        command = ["java", "-cp", WEKA_JAR, "weka.classifiers.rules.JRip", "-t", train_path, "-T", test_path]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def parse_last_value(label: str) -> float:
        return float(re.findall(rf"{label}\s*:?\s*([\d.]+)", output)[-1])

    return {
        "accuracy": parse_last_value("Correctly Classified Instances") / len(fold.test_rows),
        "rule_count": int(parse_last_value("Number of Rules")),
        "seconds": parse_last_value("Time taken to build model"),
    }


def _format_arff(table: pd.DataFrame) -> tuple[list[str], np.ndarray]:
    """Return the header and one line per row. Categories are written as integer codes, which need no quoting."""
    header, columns = ["@relation data"], {}
    for index, (name, column) in enumerate(table.items()):
        attribute_type = "numeric"
        if name == table.columns[-1] or not pd.api.types.is_numeric_dtype(column):
            codes, values = pd.factorize(column, sort=True)
            attribute_type = f"{{{','.join(map(str, range(len(values))))}}}"
            column = pd.Series(codes, dtype="Int64").mask(codes < 0)
        header.append(f"@attribute a{index} {attribute_type}")
        columns[index] = column
    lines = pd.DataFrame(columns).to_csv(header=False, index=False, na_rep="?").splitlines()
    return [*header, "@data"], np.array(lines)
