"""Fills the page, and writes it."""

from __future__ import annotations

import os
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path

import jinja2

from islands.analysis.aliases import load_as_shown
from islands.analysis.report.failures import group_failures
from islands.analysis.report.sections import sections
from islands.files import write_files
from islands.runs.gc_control import collector_paused
from islands.runs.run_directory import RunFolder
from islands.runtime.formatting import shortened, value_text
from islands.runtime.result import Result


def write_report(run: Result | str | os.PathLike[str], path: str | os.PathLike[str]) -> Path:
    """Write the report of a run as one self-contained HTML file.

    Parameters
    ----------
    run : Result, str or path-like
        A result, or the directory of a finished, killed or live run.
    path : str or path-like
        The output file, with the suffix ``.html`` or ``.htm``. Missing parent directories are created, and an
        existing file is replaced.

    Returns
    -------
    pathlib.Path
        The path of the written file.

    Raises
    ------
    ValueError
        If `path` has another suffix or is a directory.
    OSError
        If the run cannot be read or the file cannot be written.

    Examples
    --------
    >>> path = write_report("runs/train", "report.html")
    """
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise ValueError(f"The report needs the path of a file that ends in .html, not {str(path)!r}.")
    if isinstance(run, Result):
        result, name, call_starts = run, None, None
    elif isinstance(run, str | os.PathLike):
        result, folder = load_as_shown(run), RunFolder(run)
        name = folder.path.resolve().name
        call_starts = [details["started"] for call in folder.calls() if (details := call.details)]
    else:
        raise TypeError(f"write_report takes a Result, such as search.result_, or a run folder, not {type(run)}.")
    _write_whole(path, _render(result, name, call_starts))
    return path


@collector_paused()
def _render(result: Result, name: str | None, call_starts: list[float] | None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("islands.analysis.report", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"shortened": shortened, "value_text": value_text, "grouped": "{:,}".format}
    return environment.get_template("page.html").render(
        name=name,
        written=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        summary=result._repr_html_(),
        sections=list(sections(result, call_starts)),
        failures=group_failures(result),
    )


def _write_whole(path: Path, page: str) -> None:
    """A browser that reloads the report of a live run must not see half of it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_files({path: page.encode(errors="backslashreplace")}, explain_errors=nullcontext)
    except OSError as error:
        raise type(error)(f"Cannot write the report to {path}: {error.strerror}. Choose another path.") from None
