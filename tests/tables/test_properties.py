import csv
import io

import numpy as np
import pandas as pd
import pytest

from islands.tables import read_table, write_table

WORDS = ["None", "no", "São Paulo", "a, b", "a; b", 'the "x"', "two\nlines", "#tag", "名前"]


def random_table(rng):
    count = rng.integers(4, 30)
    columns = {
        "größe": rng.normal(0, 5000, count).round(2),
        "count": rng.integers(-9, 10**7, count),
        "gappy": np.where(rng.random(count) < 0.3, np.nan, rng.integers(0, 99, count) + 0.5),
        "label": pd.Series(rng.choice(WORDS, count), dtype=object),
    }
    return pd.DataFrame(columns)[rng.permutation(list(columns)).tolist()]


def saved_by_someone(table, rng):
    delimiter, missing = str(rng.choice(list(",;\t|"))), rng.choice(["", "NA", "?"])
    grouping, marks = rng.choice(["", ","]), str.maketrans(".,", rng.choice([".,", ",.", ", "]))

    def spelled(value):
        if isinstance(value, str):
            return value
        return missing if pd.isna(value) else format(value, grouping).translate(marks)

    rows = [list(table), *([spelled(value) for value in row] for row in table.itertuples(index=False))]
    padding = " " * rng.integers(2)
    rows = [[padding + cell + padding for cell in row] for row in rows]
    rows.insert(rng.integers(len(rows)), [""] * rng.choice([0, 4]))
    title, note = ([[text]] * rng.integers(2) for text in ("Survey, spring 2024", "Source: our own"))
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=rng.choice(["\n", "\r\n"])).writerows(title + rows + note)
    return text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig"]))


@pytest.mark.filterwarnings("ignore:Took line", "ignore:Left out")
@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_habits_gives_the_clean_table(read, seed):
    rng = np.random.default_rng(seed)
    table = random_table(rng)
    pd.testing.assert_frame_equal(read(saved_by_someone(table, rng)), table, check_exact=True)


@pytest.mark.parametrize("name", ["table.csv", "table.parquet"])
@pytest.mark.parametrize("seed", range(3))
def test_what_is_written_reads_back(tmp_path, name, seed):
    table = random_table(np.random.default_rng(seed))
    write_table(table, tmp_path / name)
    pd.testing.assert_frame_equal(read_table(tmp_path / name), table, check_exact=True)
