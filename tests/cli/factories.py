"""Small tables for the commands that learn."""

import io

import numpy as np
import pandas as pd

QUICK = ["--evaluations", 2, "--folds", 2]


def customers(rows=120, seed=0):
    """`left` follows from `age` and `plan`, and so does `spend`."""
    rng = np.random.default_rng(seed)
    age, plan = rng.integers(18, 80, rows), rng.choice(["basic", "plus", "pro"], rows)
    left = np.where((age > 50) & (plan != "pro"), "yes", "no")
    spend = 1000 * age + 20_000 * (plan == "pro") + rng.normal(0, 500, rows).round(1)
    return pd.DataFrame({"age": age, "plan": plan, "left": left, "spend": spend})


def untidy(rows=160):
    table, rng = customers(rows).drop(columns="spend"), np.random.default_rng(1)
    table["customer_id"] = range(rows)
    table["email"] = [f"person{row}@example.org" for row in range(rows)]
    table["town"] = [f"town {row % 60}" for row in range(rows)]
    table["joined"] = (pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(rows), "D")).strftime("%d/%m/%Y")
    table["ratio"] = np.where(rng.random(rows) < 0.1, np.inf, rng.random(rows))
    table["notes"] = None
    table["once"] = [1.5] + [None] * (rows - 1)
    table.loc[3:9, ["age", "plan"]] = None
    table.loc[10:12, "left"] = None
    table.loc[13, "left"] = "maybe"
    return table


def learn(shell, command, table, *options, target="left"):
    table.to_csv("data.csv", index=False)
    return shell.islands(command, "data.csv", "--target", target, *options)


def tune(shell, table, *options, target="left", model="tree"):
    return learn(shell, "tune", table, "--model", model, *QUICK, "--run-dir", "run", *options, target=target)


def predict(shell, table, *options):
    table.to_csv("new.csv", index=False)
    return shell.islands("predict", "run", "new.csv", *options)


def printed(done):
    assert done.status == 0, done
    return pd.read_csv(io.StringIO(done.out))
