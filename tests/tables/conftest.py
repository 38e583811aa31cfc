import pytest

from islands.tables import TableOptions, read_table


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as a file. Keywords are the fields of TableOptions."""

    def read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, TableOptions(**options))

    return read
