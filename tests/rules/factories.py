"""Generated tables, and a reader of printed rules that shares no code with the model."""

import ast
import operator
import re

import numpy as np
import pandas as pd

from islands import RuleSetClassifier


def quick(*preset, **options):
    return RuleSetClassifier(*preset, **{"population_size": 6, "generations": 6, "random_state": 0} | options)


def loans(rows=400, seed=0):
    """Two rules and a default decide the class. `noise` plays no part."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.integers(0, 10, rows) * 10.0,
            "job": rng.choice(["clerk", "nurse", "none", "pilot"], rows),
            "owner": rng.random(rows) < 0.5,
            "noise": rng.normal(size=rows),
        }
    )
    y = np.select([(X["income"] > 45) & X["owner"], X["job"] == "none"], ["grant", "refuse"], "review")
    return X, y


TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
TOKEN = re.compile(rf"x\[(?:{TEXT}|-?\d+)\]|{TEXT}|[(){{}},]|[^\s(){{}},]+")
COMPARISONS = {"=": operator.eq, "!=": operator.ne, "<=": operator.le, ">": operator.gt}


def follow(printed, row):
    """The number and the prediction of the rule that a reader would apply to `row`, a dict."""
    for line in printed.splitlines():
        number, *words = TOKEN.findall(line[: line.rindex("  [coverage")])
        tests = _split(words[words.index("IF") + 1 : -2], "AND") if "IF" in words else []
        if all(any(_holds(part, row) for part in _split(test, "or")) for test in tests):
            return int(number[:-1]), ast.literal_eval(words[-1])
    raise AssertionError("no default rule")


def _split(words, separator):
    parts = [[]]
    for word in words:
        if word == separator:
            parts.append([])
        elif word not in ("(", ")", "{", "}", ","):
            parts[-1].append(word)
    return parts


def _holds(words, row):
    if words[1] == "<":
        return _holds([words[2], ">", words[0]], row) and _holds(words[2:], row)
    name, *test = words
    value = row[ast.literal_eval(name[2:-1]) if name.startswith("x[") else name]
    value = None if pd.isna(value) else value
    negated = "not" in test
    verb, *listed = [word for word in test if word != "not"]
    values = [None if word == "missing" else ast.literal_eval(word) for word in listed]
    if verb in ("is", "in"):
        return (value in values) != negated
    return verb == "!=" if value is None else COMPARISONS[verb](value, values[0])
