"""What makes two calls of a command the same problem."""

from __future__ import annotations

import hashlib
from pathlib import Path

from islands.programs.program import locate
from islands.programs.template import Template
from islands.runs.digests.format_1 import Digest
from islands.runs.fingerprint import Fingerprint, digest, digest_file, get_format_1
from islands.runs.naming import run_dir_for
from islands.runs.run_directory import RunFolder

# Digest format 1 covers only the length of the rest of a file.
FORMAT_1_HASHED_BYTES = 64 * 2**20


def default_run_dir(template: Template, shape: Fingerprint, seed: int | None, problem_id: str | None) -> Path:
    return run_dir_for(Path(template.words[0]).stem, [problem_id or template.words, shape, seed])


def command_fingerprint(template: Template, run_dir: Path) -> Fingerprint:
    """The command line, the program, and the files that its arguments name, such as a script or its data."""
    program, *arguments = template.literal_words()
    names = [name for word in (*arguments, *template.text_choices) for name in _possible_names(word)]
    files = {f"the file {name}": Path(name) for name in names if _is_file(name)}
    if stored := RunFolder(run_dir).manifest():
        # A file that has appeared since the run began is the program's own output.
        files = {part: path for part, path in files.items() if part in stored.content}
    files[f"the program {program}"] = locate(program)
    return {"the command line": digest(template.words)} | {part: _file_digest(path) for part, path in files.items()}


def _possible_names(word: str) -> tuple[str, ...]:
    """As in `rows.csv`, `--data=rows.csv`, `-drows.csv` and `@arguments.txt`."""
    return word, word.partition("=")[2], word[2:] if word.startswith("-") else word.removeprefix("@")


def _is_file(name: str) -> bool:
    try:
        # /dev/stdout leads to a file whenever the output is redirected.
        return not name.startswith("/dev/std") and Path(name).is_file()
    except OSError:  # too long for a name, as an inline script can be
        return False


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        prefix_digest = digest([path.stat().st_size, hashlib.sha256(file.read(FORMAT_1_HASHED_BYTES)).hexdigest()])
    return Digest(digest_file(path), get_format_1(prefix_digest))
