import subprocess
import sys
import tomllib

import click
import pytest
from click.testing import CliRunner

from islands.cli.table_options import table_options
from islands.tables import TableOptions


def test_the_command_line_and_toml_give_the_same_options():
    @click.command()
    @table_options
    @click.option("--other")
    def command(table, other):
        return table, other

    words = ["--delimiter", "tab", "--decimal", "comma", "--missing", "-999", "--text-column", "zip", "--other", "x"]
    given = CliRunner().invoke(command, words, standalone_mode=False).return_value
    written = tomllib.loads('delimiter = "\\t"\ndecimal = ","\nmissing = [-999]\ntext_columns = "zip"')
    assert given == (TableOptions(**written), "x")


@pytest.mark.parametrize(
    "options", [{"delimiter": ";;"}, {"decimal": ";"}, {"encoding": "hex"}, {"header_row": -1}, {"footer_rows": "1"}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} "):
        TableOptions(**options)


def test_the_options_import_nothing_heavy():
    code = "import sys, islands.cli.table_options; print({'numpy', 'pandas', 'duckdb'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
