"""The properties of data and of libraries' objects that format 1 omits, although they can change a score."""

from __future__ import annotations

import array
import operator
import re
import string
import sys
from collections import UserList, UserString, deque
from collections.abc import Iterator, MappingView
from datetime import time, tzinfo
from numbers import Number
from types import BuiltinMethodType, ModuleType
from typing import Any

import numpy as np

from islands.runs import reachability
from islands.space.parameters import label

_PRINTABLE_TYPES = (time, tzinfo, operator.itemgetter, operator.attrgetter, operator.methodcaller)
# Base classes in pandas and SymPy, by name, so that neither is imported.
_PRINTABLE_BASES = {"pandas": {"Period", "Interval", "BaseOffset", "ExtensionDtype"}, "sympy": {"Basic"}}
# Their attributes are values. Those of other libraries can be handles, start times or process ids.
_VALUE_MODULES = ("scipy.interpolate", "scipy.optimize._constraints", "scipy.stats._kde", "numpy.polynomial")
_FITTED_ATTRIBUTES = ("_predictors", "_Booster")
_MATRIX_FIELDS = ("base_margin", "label_lower_bound", "label_upper_bound")


def find_data_omissions(value: Any) -> Iterator[object] | None:
    """For a table or an array, what its values in NumPy form do not show. None for anything else."""
    sparse = sys.modules.get("scipy.sparse")
    if sparse and sparse.issparse(value):
        # `*` multiplies matrices, but arrays elementwise.
        return iter(["sparse array"] * isinstance(value, sparse.sparray))
    if type(value).__name__.endswith("DMatrix"):
        fields = [value.get_float_info(name) for name in _MATRIX_FIELDS]
        return iter([*fields, value.get_uint_info("group_ptr"), value.feature_names, value.feature_types])
    if not hasattr(type(value), "__array__"):
        return None
    return _find_pandas_omissions(value) if _is_pandas(value) else _find_array_omissions(value)


def _is_pandas(value: object) -> bool:
    if (pandas := sys.modules.get("pandas")) is None:
        return False
    return isinstance(value, pandas.DataFrame | pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray)


def _find_pandas_omissions(value: Any) -> Iterator[object]:
    import pandas as pd

    if isinstance(value, pd.DataFrame | pd.Series):
        yield from _find_pandas_omissions(value.index)
    if isinstance(value, pd.DataFrame):
        for index, (_, column) in enumerate(value.items()):
            yield from ((index, omission) for omission in _find_dtype_omissions(column))
    else:
        yield from _find_dtype_omissions(value)


def _find_dtype_omissions(column: Any) -> Iterator[object]:
    import pandas as pd

    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        yield "category", dtype.categories, dtype.ordered
    elif dtype == np.dtype(object):
        yield from _find_array_omissions(np.asarray(column))
    # Strings have dtype `object` before pandas 3, which makes them no other data.
    elif not isinstance(dtype, np.dtype | pd.StringDtype):
        yield str(dtype)


def _find_array_omissions(value: Any) -> Iterator[object]:
    if type(value).__module__.startswith(("polars", "pyarrow")):
        yield [str(getattr(value, name, None)) for name in ("schema", "dtype", "type")]
    if not isinstance(value, np.ndarray):
        return
    if isinstance(value, np.ma.MaskedArray):
        yield np.ma.getmaskarray(value), value.fill_value
    if isinstance(value, np.matrix):
        yield "matrix"
    if value.dtype.names:
        yield value.dtype.descr
    if value.dtype == object:
        for index, cell in enumerate(np.asarray(value).flat):
            if " at 0x" in cell if isinstance(cell, str) else not isinstance(cell, float | int | None):
                yield index, cell


def find_object_omissions(value: Any) -> list[object]:
    """For any other object, the state that format 1 does not read."""
    module, class_name = reachability.get_module_name(type(value)), type(value).__name__
    if isinstance(value, list | tuple | dict | set | frozenset) and not reachability.is_library(module):
        return [getattr(value, "_fields", None), reachability.attributes(value)]
    if isinstance(value, bytearray | array.array):
        return [getattr(value, "typecode", None), bytes(value)]
    if isinstance(value, deque | UserList | UserString | MappingView):
        return [str(value) if isinstance(value, UserString) else list(value)]  # type: ignore[arg-type]
    if isinstance(value, re.Pattern):
        return [value.pattern, value.flags]
    if isinstance(value, string.Template):
        return [value.template]
    if isinstance(value, BuiltinMethodType) and not isinstance(value.__self__, ModuleType | None):
        return [value.__self__]
    if isinstance(value, np.vectorize):
        return [value.pyfunc]
    printable_bases = _PRINTABLE_BASES.get(module.partition(".")[0], ())
    if isinstance(value, _PRINTABLE_TYPES) or any(base.__name__ in printable_bases for base in type(value).__mro__):
        return [label(value)]
    if module.startswith("scipy.stats") and hasattr(value, "rvs"):
        return _find_distribution_omissions(getattr(value, "dist", value))
    if module.startswith(_VALUE_MODULES):
        return [reachability.attributes(value)]
    if module.startswith("networkx.classes") and hasattr(value, "edges"):
        return [dict(value.nodes(data=True)), dict(value.adj)]
    if module.startswith("sklearn.tree") and class_name == "Tree":
        return [value.children_left, value.feature, value.threshold, value.value]
    if module.startswith("xgboost") and class_name == "Booster":
        return [value.get_dump()]
    if module.startswith("lightgbm") and class_name == "Booster":
        return [value.model_to_string().partition("end of trees")[0]]
    return _find_estimator_omissions(value) if is_estimator(value) else []


def _find_distribution_omissions(family: Any) -> list[object]:
    """A family's name and arguments identify neither listed values, nor a histogram, nor the user's subclass."""
    tables = [getattr(family, name) for name in ("xk", "pk", "_histogram") if hasattr(family, name)]
    return tables if reachability.is_library(type(family).__module__) else [*tables, type(family)]


def is_estimator(value: object) -> bool:
    return hasattr(value, "get_params") and hasattr(value, "set_params") and not isinstance(value, type)


def _find_estimator_omissions(estimator: Any) -> list[object]:
    attributes = reachability.attributes(estimator)
    omissions = {
        name: item
        for name, item in attributes.items()
        if (name[0] == "_" and isinstance(item, np.ndarray))
        or (name in (*_FITTED_ATTRIBUTES, "_sklearn_output_config") and item is not None)
        # In a `Pipeline` it is a cache directory. A number is a hyperparameter.
        or (name == "memory" and isinstance(item, Number))
    }
    if "_metadata_request" in attributes:
        omissions["_metadata_request"] = str(attributes["_metadata_request"])
    return [omissions] if omissions else []
