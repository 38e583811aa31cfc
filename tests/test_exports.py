import subprocess
import sys

import pytest

import islands


def test_every_export_resolves_to_an_object_of_that_name():
    assert {"optimize", "IslandSearchCV", "Real"} <= set(islands.__all__)
    assert [getattr(islands, name).__name__ for name in islands.__all__] == dir(islands)


def test_unknown_name_raises_attribute_error():
    with pytest.raises(AttributeError, match="optimise"):
        _ = islands.optimise


def test_import_loads_no_submodule():
    code = "import sys, islands; print([name for name in sys.modules if name.startswith(('islands.', 'numpy'))])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
