"""Tunes gradient boosting on the diabetes data. Run it with `python`, or with `mpirun -n 2 python`."""

import sys

from sklearn.datasets import load_diabetes
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.model_selection import train_test_split

from islands import Integer, IslandSearchCV, Real, is_root

seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 45
X_train, X_test, y_train, y_test = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
model = GradientBoostingRegressor(random_state=0)
space = {
    "n_estimators": Integer(20, 300),
    "learning_rate": Real(0.005, 0.5, log=True),
    "max_depth": Integer(1, 6),
    "min_samples_leaf": Integer(1, 40, log=True),
    "subsample": Real(0.3, 1),
    "max_features": Real(0.1, 1),
}
search = IslandSearchCV(model, space, n_iter=None, max_time=seconds, random_state=0, verbose=1)
search.fit(X_train, y_train)

if is_root():
    print("\nBest settings")
    for name, value in search.best_params_.items():
        print(f"  {name:<18}{value:.4g}")

    trials = search.result_.trials.sort_values("finished")
    best_so_far = trials.score.fillna(-float("inf")).cummax()
    trials = trials.assign(is_new_best=best_so_far.diff() > 0, has_migrant_parent=trials.migrant_parents > 0)
    contributions = trials.groupby("island").agg(
        parents_per_child=("arity", "first"),
        candidates=("trial", "size"),
        bred_from_migrants=("has_migrant_parent", "sum"),
        new_bests=("is_new_best", "sum"),
        best_r2=("score", "max"),
    )
    print("\nWhat each island contributed")
    print(contributions.reset_index().to_string(index=False, float_format="{:.4f}".format))

    print(f"\nR² on {len(y_test)} rows that the search never saw")
    print(f"  default settings  {model.fit(X_train, y_train).score(X_test, y_test):.3f}")
    print(f"  tuned settings    {search.score(X_test, y_test):.3f}")
