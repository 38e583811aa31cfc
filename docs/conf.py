"""The Sphinx configuration. The build needs no network access."""

import tomllib
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

project = "islands"
release = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]["version"]

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
templates_path = ["api_templates"]
exclude_patterns = ["api_templates"]
html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False

# Links between pages use the heading anchors that Markdown viewers generate.
myst_heading_anchors = 4

default_role = "py:obj"
autodoc_typehints = "none"
autosummary_ignore_module_all = False
autosummary_imported_members = True
numpydoc_show_class_members = False


def skip_external_member(app: Sphinx, what: str, name: str, member: Any, skip: bool, options: Any) -> bool | None:
    """Omit the methods inherited from other libraries, whose docstrings link to those libraries' manuals."""
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    return None if str(getattr(function, "__module__", "")).startswith("islands.") else True


def setup(app: Sphinx) -> None:
    app.connect("autodoc-skip-member", skip_external_member)
