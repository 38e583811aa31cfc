"""The JSON form of a model. It is a stored format: any change to it needs a new version."""

from __future__ import annotations

import json
import math
import sys
from typing import Any, NamedTuple, NoReturn

from islands.rules.conditions import Among, Condition, Within
from islands.rules.inputs import Name, Value
from islands.rules.model import Rule, RuleList

FORMAT = "islands-rules"
VERSION = 1


class Stored(NamedTuple):
    columns: list[Name]
    classes: list[Value]
    rules: RuleList


def dumps(model: Stored) -> str:
    rules = [vars(rule) | {"conditions": list(map(_write_condition, rule.conditions))} for rule in model.rules]
    document = {"format": FORMAT, "version": VERSION, "columns": model.columns, "classes": model.classes}
    return json.dumps(document | {"rules": rules}, indent=2, allow_nan=False) + "\n"


def loads(text: str | bytes) -> Stored:
    try:
        # As bytes, because only then does json accept a byte order mark.
        document = json.loads(text.encode() if isinstance(text, str) else text, object_pairs_hook=_without_repeats)
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise ValueError(f"Expected the JSON text of a rule set, but this is not JSON: {error}") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'This JSON is not a rule set: it lacks "format": "{FORMAT}".')
    if document.get("version") != VERSION:
        raise ValueError(f"This rule set has version {document.get('version')!r}, but only {VERSION} can be read.")
    _, _, columns, classes, rules = _fields(document, "the file", "format", "version", "columns", "classes", "rules")
    if not _distinct(columns) or not all(type(name) in (str, int) for name in columns):
        _refuse("columns", "must be a list of distinct names")
    if not _distinct(classes) or None in classes or len({isinstance(label, str) for label in classes}) > 1:
        _refuse("classes", "must be a list of distinct labels, all text or all numbers")
    if not isinstance(rules, list) or not rules:
        _refuse("rules", "must be a list that ends with the default rule")
    read = RuleList(_read_rule(rule, f"rule {place}", columns, classes) for place, rule in enumerate(rules))
    if read[-1].conditions or not all(rule.conditions for rule in read[:-1]):
        _refuse("rules", "must end with the default rule, the only one without conditions")
    return Stored(columns, classes, read)


def _write_condition(condition: Condition) -> dict[str, Any]:
    if isinstance(condition, Within):
        return vars(condition)
    return {"column": condition.column, "not_in" if condition.negated else "in": condition.values}


def _read_rule(given: Any, where: str, columns: list[Name], classes: list[Value]) -> Rule:
    names = "conditions", "prediction", "coverage", "precision", "probabilities"
    conditions, prediction, coverage, precision, shares = _fields(given, where, *names)
    if not isinstance(conditions, list):
        _refuse(where, "needs a list of conditions")
    if prediction not in classes:
        _refuse(where, f"predicts {prediction!r}, which is not among the classes")
    if not (_is_number(coverage) and coverage >= 0 and (precision is None or _is_share(precision))):
        _refuse(where, "needs a coverage of 0 or more, and a precision from 0 to 1 or null")
    listed = isinstance(shares, list) and len(shares) == len(classes) and all(map(_is_share, shares))
    if not listed or not math.isclose(sum(shares), 1, abs_tol=1e-6):
        _refuse(where, "needs a probability for each class, and they must add up to 1")
    if shares.index(max(shares)) != (label := classes.index(prediction)):
        _refuse(where, f"predicts {prediction!r}, but its probabilities favour another class")
    tests = tuple(_read_condition(condition, f"a condition of {where}", columns) for condition in conditions)
    return Rule(tests, classes[label], coverage, precision, tuple(shares))


def _read_condition(given: Any, where: str, columns: list[Name]) -> Condition:
    kind = next((key for key in ("ranges", "not_in") if isinstance(given, dict) and key in given), "in")
    column, listed, *missing = _fields(given, where, "column", kind, *["missing"] * (kind == "ranges"))
    if type(column) not in (str, int) or column not in columns:
        _refuse(where, f"names {column!r}, which is not among the columns")
    if kind != "ranges":
        if not _distinct(listed):
            _refuse(where, f'needs a list of distinct values for "{kind}"')
        return Among(column, tuple(listed), negated=kind == "not_in")
    if not (isinstance(listed, list) and all(map(_is_range, listed)) and isinstance(missing[0], bool)):
        _refuse(where, 'needs "ranges" of [low, high], each a number or null with low < high, and a boolean "missing"')
    return Within(column, tuple((low, high) for low, high in listed), missing[0])


def _fields(given: Any, where: str, *names: str) -> list[Any]:
    if not isinstance(given, dict):
        _refuse(where, "must be an object")
    if odd := sorted(set(given) ^ set(names)):
        _refuse(where, f"{'lacks' if odd[0] in names else 'has the unknown key'} {odd[0]!r}")
    return [given[name] for name in names]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        _refuse("an object", f"repeats one of its keys {list(fields)}")
    return fields


def _distinct(values: Any) -> bool:
    plain = isinstance(values, list) and all(isinstance(v, str | int | None) or _is_number(v) for v in values)
    return plain and 0 < len(values) == len(set(values))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _is_share(value: Any) -> bool:
    return _is_number(value) and 0 <= value <= 1


def _is_range(bounds: Any) -> bool:
    pair = isinstance(bounds, list) and len(bounds) == 2 and all(b is None or _is_number(b) for b in bounds)
    return pair and (None in bounds or bounds[0] < bounds[1])


def _refuse(where: str, problem: str) -> NoReturn:
    raise ValueError(f"Not a valid rule set: {where} {problem}.")
