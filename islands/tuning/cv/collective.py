"""What scikit-learn estimators need in order to run a collective search in `fit`."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from islands.runs.fingerprint import digest
from islands.runs.naming import resolve_directory
from islands.runtime.ranks.launcher import is_nested, launch

# A communicator is a handle, which cannot be copied. The others are never changed, and may be large.
_SHARED_WITH_CLONES = ("comm", "warm_start")


class CollectiveMixin(BaseEstimator):
    run_dir: str | os.PathLike[str] | None

    def __sklearn_clone__(self) -> Self:
        shared = {name: value for name, value in self.get_params(deep=False).items() if name in _SHARED_WITH_CLONES}
        bare = copy.copy(self).set_params(**dict.fromkeys(shared))
        twin = super(CollectiveMixin, bare).__sklearn_clone__().set_params(**shared)
        if self.run_dir is not None:
            twin._is_clone = True
        return twin

    def _own_run_dir(self, problem: Callable[[], list[object]]) -> str | os.PathLike[str] | None:
        """Clones, as in an outer cross-validation, each face a problem of their own. Nested, each rank has its own."""
        if self.run_dir is None or not hasattr(self, "_is_clone"):
            return self.run_dir
        identity = digest([*problem(), launch().rank if is_nested() else 0])
        return resolve_directory(Path(self.run_dir, "clones").expanduser(), "", identity, digest_length=20)


def as_seed(random_state: Any) -> int | None:
    return int(random_state.randint(2**31)) if isinstance(random_state, np.random.RandomState) else random_state
