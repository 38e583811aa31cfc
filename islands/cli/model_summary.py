"""The results of `tune` and `rules` as text, from the values that `--json` prints."""

from __future__ import annotations

from collections import Counter

from islands.cli.summary import aligned, titled
from islands.models.dataset import format_task
from islands.runtime.summary import Summary


def tuning(values: Summary) -> str:
    search = titled(values)
    rows = {"Task": format_task(values)} | _data(values) | {"Model": values["model"] or "none yet"}
    rows |= {title: text for title, text in search.items() if title not in ("Run folder", "Best score")}
    if values["cv_score"] is not None:
        score = f"{values['cv_score']:.4g} {values['scoring']} over {values['folds']} folds"
        rows["Search score"] = f"{score}. It chose the parameters, so it is optimistic."
    if values["test_score"] is not None:
        rows["Test score"] = (
            f"{values['test_score']:.4g} tuned, against {values['default_test_score']:.4g} with default parameters\n"
            f"{values['scoring']} on {values['test_rows']:,} rows that the search never saw, {_how_split(values)}"
        )
    return aligned(rows | _files(values))


def rules(values: Summary) -> str:
    accuracy = (
        f"{values['test_score']:.1%} on {values['test_rows']:,} rows, unseen by rules learned from the others, "
        f"{_how_split(values)}\n{values['balanced_test_score']:.1%} averaged over the classes; "
        f"always guessing the commonest class gets {values['majority_test_score']:.1%}"
    )
    rows = {"Task": format_task(values)} | _data(values) | {"Accuracy": accuracy} | _files(values)
    return "\n".join([*values["rules"], "", aligned(rows)])


def _data(values: Summary) -> dict[str, str]:
    without = values["rows_without_target"]
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(values["columns"].values()).items())
    rows = {
        "Rows": f"{values['rows']:,}" + (f", after leaving out {without:,} with no target" if without else ""),
        "Columns": f"{len(values['columns'])} ({kinds})",
    }
    ignored = "\n".join(f"{name!r} ({reason})" for name, reason in values["ignored_columns"].items())
    return rows | ({"Ignored": ignored} if ignored else {})


def _how_split(values: Summary) -> str:
    folds = len(values["test_scores"])
    return f"{'held out' if folds == 1 else f'in {folds} outer folds'} {values['split']}"


def _files(values: Summary) -> dict[str, str]:
    model = {"Saved model": f"{values['model_file']}, fitted to all rows"} if values["model_file"] else {}
    return {"Run folder": values["run_dir"]} | model
