import json
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from islands import RuleSetClassifier

SAMPLE = Path(__file__).with_name("version-1.json").read_text(encoding="utf-8")
ROWS = pd.DataFrame(
    [[46, "new", 0], [None, "clerk", 0], [45, "clerk", 1], [90, None, "2"], [90, "none", "1"], [0, "clerk", 2]],
    columns=["income", "job", "größe"],
)


@pytest.mark.parametrize("text", [SAMPLE, "\ufeff" + SAMPLE, SAMPLE.encode("utf-16"), SAMPLE.replace("\n", "\r\n")])
def test_version_1_reads_as_it_always_has(text):
    model = RuleSetClassifier.from_json(text)
    assert str(model.rules_).splitlines() == [
        "0: IF (income > 45 or income is missing) AND job not in {'none', missing} THEN 'grant'"
        "  [coverage 120, precision 95%]",
        "1: ELSE IF größe in {1, '2'} THEN 'grant'  [coverage 30, precision 80%]",
        "2: ELSE 'refuse'  [coverage 150, precision 90%]",
    ]
    assert model.apply(ROWS).tolist() == [0, 0, 1, 1, 2, 2]
    assert model.predict_proba(ROWS)[0].tolist() == [0.945, 0.055]
    assert json.loads(model.to_json()) == json.loads(SAMPLE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (SAMPLE, "rules.json", "not JSON"),
        (SAMPLE, "[" * 100_000, "not JSON"),
        (SAMPLE, "[]", "not a rule set"),
        ('"version": 1', '"version": 2', "version 2"),
        ('"column": "job"', '"column": "jobs"', "'jobs', which is not among the columns"),
        ('"prediction": "refuse"', '"prediction": "grant"', "rule 2 predicts 'grant', but its probabilities"),
        ("[[45, null]]", '[["45", null]]', "rule 0 needs"),
        ("[[45, null]]", "[[NaN, null]]", "rule 0 needs"),
        ("[[45, null]]", "[[45, 3]]", "low < high"),
        ('"coverage": 30,', "", "rule 1 lacks 'coverage'"),
        ('"coverage": 30,', '"coverage": 30, "coverage": 31,', "repeats"),
        ('"missing": true', '"missing": true, "or": 1', "unknown key 'or'"),
        ('"conditions": []', '"conditions": [{"column": "job", "in": ["x"]}]', "default rule"),
    ],
    ids=lambda text: text[:20],
)
def test_a_damaged_file_is_refused_with_its_cause(old, new, message):
    with pytest.raises(ValueError, match=message):
        RuleSetClassifier.from_json(SAMPLE.replace(old, new))


@settings(max_examples=300)
@given(st.randoms(), st.sampled_from([None, True, -1, 0.5, 10**400, "job", [], [[]], [None], {}, {"in": []}]))
def test_whatever_is_put_anywhere_it_is_refused_or_works(random, junk):
    def slots(node):
        for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            yield node, key
            yield from slots(node[key])

    document = json.loads(SAMPLE)
    node, key = random.choice(list(slots(document)))
    node[key] = junk
    with suppress(ValueError):
        model = RuleSetClassifier.from_json(json.dumps(document))
        assert len(str(model.rules_).splitlines()) == 3
        assert set(model.predict(ROWS)) <= {"grant", "refuse"}
