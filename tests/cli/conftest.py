import signal

import pytest

from islands.runtime.ranks.signals import STOP_SIGNALS
from tests.cli.command_runner import Shell


@pytest.fixture
def shell(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    shell = Shell(tmp_path, monkeypatch, capfd)
    yield shell
    shell.close()


@pytest.fixture
def own_signals():
    """For a test that signals this process. A stopped command keeps its handlers, since it is about to exit."""
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)
