"""Makes a missing MPI library an ImportError.

islands installs mpi4py, which raises RuntimeError on a machine without MPI. Libraries that use it if it can be
imported, such as Lightning, expect an ImportError there.
"""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from typing import Any


class MissingMpiError(ImportError, RuntimeError):
    """mpi4py found no MPI library."""


class _MpiFinder:
    @classmethod
    def find_spec(cls, name: str, *arguments: Any) -> ModuleSpec | None:
        if name != "mpi4py.MPI":
            return None
        specs = (finder.find_spec(name, *arguments) for finder in sys.meta_path if finder is not cls)
        try:
            return next(filter(None, specs), None)
        except RuntimeError as error:
            raise MissingMpiError(str(error)) from None


def install_mpi_finder() -> None:
    if _MpiFinder not in sys.meta_path:
        sys.meta_path.insert(0, _MpiFinder)
