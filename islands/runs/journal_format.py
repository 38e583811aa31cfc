"""A journal line: one JSON object, whose first field is a checksum of the rest of the line."""

from __future__ import annotations

import math
import re
import zlib
from typing import Any

import orjson

from islands.evolution.records import Candidate, Origin, Outcome, Record, State, Step
from islands.runs.literals import LITERAL_KEY, decode_value, encode_value

_BODY_START = len('{"crc":"00000000",')
_LITERAL_MARKER = f'"{LITERAL_KEY}":'.encode()
# Release 0.1.0 stored a `ProgramError` with a traceback, and with its first two lines joined.
_RELEASE_PROGRAM_ERROR = re.compile(
    r"Traceback \(most recent call last\):\n(?:  .*\n)*islands\.cli\.program\.ProgramError: ((?s:.*))"
)

Fields = dict[str, Any]


def seal(fields: Fields) -> bytes:
    try:
        body = orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)[1:]
    except orjson.JSONEncodeError:  # a surrogate, or a key of a subclass of str
        texts = {name: encode_value(fields[name]) for name in ("params", "error") if name in fields}
        body = orjson.dumps(fields | texts, option=orjson.OPT_SERIALIZE_NUMPY)[1:]
    return b'{"crc":"%08x",%b\n' % (zlib.crc32(body), body)


def is_intact(line: bytes) -> bool:
    return line[:_BODY_START] == b'{"crc":"%08x",' % zlib.crc32(line[_BODY_START:])


def head(line: bytes) -> tuple[bytes, int]:
    """The event and the trial, without parsing the rest."""
    event, trial, _ = line[_BODY_START:].split(b",", 2)
    return event[len('"event":"') : -1], int(trial[len('"trial":') :])


def parse(line: bytes) -> Fields:
    fields = orjson.loads(line)
    return decode_value(fields) if _LITERAL_MARKER in line else fields


def candidate_fields(candidate: Candidate, genome: Any) -> Fields:
    return {**candidate._asdict(), "genome": genome}


def read_candidate(fields: Fields) -> Candidate:
    return Candidate(
        fields["trial"],
        fields["genome"],
        fields["island"],
        fields["arity"],
        Origin(fields["origin"]),
        tuple(fields["parents"]),
        fields["migrant_parents"],
    )


def step_fields(scored: Step | Outcome) -> Fields:
    fields = scored._asdict()
    fields.pop("pickled_genome", None)  # The result holds the genome, as plain values.
    # JSON has no infinity.
    fields["scores"] = [score if math.isfinite(score) else str(score) for score in scored.scores]
    for name in ("metrics", "refined", "estimate"):
        if fields.get(name) is not None:
            fields[name] = encode_value(fields[name])
    return fields


def read_step(fields: Fields) -> Step:
    scores = tuple(map(float, fields["scores"]))
    later_fields = fields.get("violation", 0.0), fields.get("fold")
    return Step(scores, fields["cost"], fields["metrics"], fields["refined"], *later_fields)


def record_fields(record: Record) -> Fields:
    """All of a record but its candidate."""
    return {
        **step_fields(record.outcome),
        "steps": [step_fields(step) for step in record.outcome.steps],
        "started": record.started,
        "finished": record.finished,
        "rank": record.rank,
        "worker": record.worker,
    }


def _upgrade_error(error: str) -> str:
    match = _RELEASE_PROGRAM_ERROR.match(error)
    return match[1].rstrip().replace(" Its output is in ", "\nIts output is in ", 1) if match else error


def read_record(fields: Fields) -> Record:
    outcome = Outcome(
        State(fields["state"]),
        tuple(map(float, fields["scores"])),
        fields["cost"],
        tuple(map(read_step, fields["steps"])),
        fields["metrics"],
        fields["violation"],
        fields["error"] and _upgrade_error(fields["error"]),
        fields["refined"],
        fields["estimate"],
    )
    place = fields["started"], fields["finished"], fields["rank"], fields["worker"]
    return Record(read_candidate(fields), outcome, *place)
