"""An objective computes in a worker what it computes in the script."""

import json
import textwrap

import pytest

from islands.runtime.ranks.exception_info import Mishap

TRAINING = """
import collections, dataclasses, enum, functools, sqlite3, statistics, threading, typing
import numpy
from losses import absolute, add_penalty

MISSING = object()
SETTINGS = {"rate": 0}
RESOURCES = {"lock": threading.Lock(), "size": 0}
computed_name = 0
gpu_count = len("no gpu")
call_count = 0

class Base:
    inherited = 0

class Config(Base):
    optimum = 0
    layers = [1]

    class Nested:
        value = 0

    def method(self):
        return 0

    @property
    def counted(self):
        global call_count
        call_count += 1
        return 1

    @classmethod
    def read_default(cls, settings=SETTINGS):
        return settings["rate"]

@dataclasses.dataclass(frozen=True)
class Frozen:
    items: list = dataclasses.field(default_factory=list)
    shared: typing.ClassVar[int] = 0

class Color(enum.Enum):
    RED = 1

class Pair(typing.NamedTuple):
    first: int = 1

class Locked:
    def __init__(self):
        self.lock, self.epochs = threading.Lock(), 0

class Hidden:
    factor = 0

    def __call__(self):
        return self.factor

locked = Locked()

def is_default(value=MISSING):
    return value is MISSING

def read_attribute():
    return read_attribute.scale

read_attribute.scale = 0

def decorate(function):
    offset = 0

    @functools.wraps(function)
    def wrapper():
        return function() + offset

    def set_offset(value):
        nonlocal offset
        offset = value

    wrapper.set_offset = set_offset
    return wrapper

@decorate
def decorated(settings=SETTINGS):
    return settings["rate"]

def replaced():
    return 1

def call_replaced():
    return replaced()

def count_property_calls():
    before = call_count
    return Config().counted + call_count - before

def import_relative():
    from package.model import read_constant
    return read_constant()

def import_unloaded():
    from unloaded import read_penalty
    return read_penalty()

class Metrics:
    center, spread, reduce = staticmethod(statistics.mean), staticmethod(numpy.std), numpy.sum

@functools.singledispatch
def encode(value):
    return 0

@add_penalty
def penalized():
    return 1

def call_through(function):
    return lambda *arguments: function(*arguments)

class Counter:
    @call_through
    def increment(self):
        global call_count
        call_count += 1

    @property
    def scaled(self):
        return self._scaled

    @scaled.setter
    def scaled(self, value):
        self._scaled = value * SCALE

SCALE = LAZY_SOURCE = 0

def use_counter():
    counter, before = Counter(), call_count
    counter.increment()
    counter.scaled = 2
    return call_count - before, counter.scaled

def __getattr__(name):
    if name == "LAZY":
        return LAZY_SOURCE
    raise AttributeError(name)

@dataclasses.dataclass
class Options:
    AUTO = object()
    size: object = AUTO
    layers: list = dataclasses.field(default_factory=list)

class Section:
    def __init__(self, **values):
        self.values = values

    def __getattr__(self, name):
        return self.values[name]

class Experiment:
    section = Section(rate=0)

POOL = []
BY_LOCK = {threading.Lock(): 1}

def fill_pool():
    if not POOL:
        POOL.extend(["main", sqlite3.connect(":memory:")])
    return len(POOL), len(BY_LOCK)
"""
LOSSES = """
import functools

PENALTY = 0

def absolute():
    return 1

def add_penalty(function):
    return functools.wraps(function)(lambda: function() + PENALTY)
"""
SETUP = """
import collections, csv, decimal, functools, math, multiprocessing, tempfile, warnings
import numpy as np, pandas as pd
import installed.config, package.constants, package.model, training
from islands import Real, optimize
from training import Config

Config.optimum, training.Base.inherited, Config.Nested.value, training.Frozen.shared = 3, 4, 5, 6
Config.layers.append(2)
Config.method = lambda self: 7
training.SETTINGS["rate"] = 8
training.RESOURCES["size"] = 9
training.locked.epochs = 10
training.read_attribute.scale = 11
training.decorated.set_offset(4)
training.computed_name = 13
training.gpu_count = 14
training.Hidden.factor = 15
queue = collections.deque([training.Hidden()])
package.constants.VALUE = 16
installed.config.EPOCHS = 17
installed.config.OPTIONS["size"] = 18
unnamed_global = 19
original = training.replaced
training.replaced = functools.wraps(original)(lambda: original() + 19)
tempfile.tempdir = os.getcwd()
decimal.getcontext().prec = 3
np.seterr(divide="raise")
pd.set_option("compute.use_numexpr", False)
sys.setrecursionlimit(2345)
os.environ["TZ"] = "XYZ-5"
time.tzset()
import losses, other_losses, statistics
training.absolute, losses.PENALTY, training.SCALE, training.LAZY_SOURCE = other_losses.absolute, 20, 11, 23
training.Metrics.center, training.Metrics.spread = staticmethod(statistics.median), staticmethod(np.ptp)
training.Metrics.reduce = np.max
training.encode.register(int, lambda value: 24)
training.Experiment.section.values["rate"] = 25
training.fill_pool()
"""
CASES = {
    "Config.optimum, Config.inherited, Config.Nested.value, training.Frozen.shared": [3, 4, 5, 6],
    "Config.layers, Config().method(), Config.read_default()": [[1, 2], 7, 8],
    "training.RESOURCES['size'], training.locked.epochs": [9, 10],
    "training.read_attribute(), training.decorated(), training.gpu_count": [11, 12, 14],
    "queue[0](), training.import_relative(), training.call_replaced()": [15, 16, 20],
    "installed.config.EPOCHS, installed.config.OPTIONS": [17, {"size": 18}],
    "training.is_default(), training.count_property_calls()": [True, 2],
    "training.Frozen().items, training.Color(1) is training.Color.RED, training.Pair()": [[], True, [1]],
    "tempfile.gettempdir() == os.getcwd(), str(decimal.Decimal(1) / 3), np.geterr()['divide']": [
        True,
        "0.333",
        "raise",
    ],
    "pd.get_option('compute.use_numexpr'), sys.getrecursionlimit(), time.timezone": [False, 2345, -18000],
    "training.absolute(), training.penalized(), training.use_counter(), training.LAZY": [2, 21, [1, 22], 23],
    "[int(f([1, 2, 9])) for f in (training.Metrics.center, training.Metrics.spread, training.Metrics.reduce)]": [
        [2, 8, 9]
    ],
    "training.encode(1), training.Experiment.section.rate, training.fill_pool()": [24, 25, [2, 1]],
    "training.Options().size is training.Options.AUTO, training.Options().layers": [True, []],
    "training.import_unloaded()": [20],
    "getattr(training, 'computed_' + sys.argv[1]), globals().get('unnamed_' + sys.argv[2])": [13, 19],
}
EVALUATE = """
def evaluate(objective, **options):
    options = {"direction": "minimize", "max_evaluations": 1, "screening": False, "progress": False} | options
    return optimize(objective, {"x": Real(0, 1)}, **options)
"""


def write_modules(directory, sources):
    for name, source in sources.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(textwrap.dedent(source))


def test_state_that_the_script_has_set_reaches_the_worker(launch, tmp_path):
    sources = {
        "training.py": TRAINING,
        "losses.py": LOSSES,
        "unloaded/__init__.py": "from .model import read_penalty",
        "unloaded/model.py": "import losses\ndef read_penalty():\n    return losses.PENALTY",
        "other_losses.py": "def absolute():\n    return 2",
        "package/__init__.py": "",
        "package/constants.py": "VALUE = 0",
        "package/model.py": "def read_constant():\n    from .constants import VALUE\n    return VALUE",
        "site-packages/installed/__init__.py": "",
        "site-packages/installed/config.py": "EPOCHS, OPTIONS = 0, {}",
    }
    write_modules(tmp_path, sources)
    # One search per case, so that no case finds its state through another's code.
    objectives = ", ".join(f"lambda params: {{'score': 0, 'values': json.dumps([{case}])}}" for case in CASES)
    source = f"report(values=[evaluate(f).trials.metric_values[0] for f in [{objectives}]])"
    job = launch("sys.path.append('site-packages')" + SETUP + EVALUATE + source, args=["name", "global"])
    assert dict(zip(CASES, map(json.loads, job.reports()[0]["values"]), strict=True)) == CASES


def test_state_of_an_installed_objective_reaches_the_worker(launch, tmp_path):
    module = """
        SETTINGS = {"optimum": 0}
        def configure(optimum):
            SETTINGS.update(optimum=optimum)
        def compute_loss(params):
            return SETTINGS["optimum"]
    """
    write_modules(tmp_path, {"site-packages/installed.py": module})
    source = """
sys.path.append("site-packages")
import installed
from islands import Real, optimize
installed.configure(3)
report(score=evaluate(installed.compute_loss).best_score)
"""
    assert launch(EVALUATE + source).reports() == [{"score": 3}]


def test_replaced_object_that_cannot_be_pickled_is_an_error(launch, tmp_path):
    database = "import sqlite3\nCONNECTION = sqlite3.connect(':memory:')"
    write_modules(tmp_path, {"training.py": TRAINING, "losses.py": LOSSES, "database.py": database})
    source = """
import sqlite3, database, training
from islands import LaunchError, Real, optimize
training.locked = training.Hidden()
training.locked.lock = training.RESOURCES["lock"]
database.CONNECTION = sqlite3.connect("other.db")
def reconnect(params):
    database.CONNECTION = sqlite3.connect("other.db")
    return 1
def get_outcome(objective):
    try:
        return evaluate(objective).best_score
    except LaunchError as error:
        return str(error)
objectives = lambda params: training.locked.factor, lambda params: database.CONNECTION.total_changes, reconnect
report(outcomes=[get_outcome(objective) for objective in objectives])
"""
    locked, connection, reconnected = launch(EVALUATE + source).reports()[0]["outcomes"]
    assert "The script has replaced training.locked" in locked
    assert "The script has replaced database.CONNECTION" in connection
    assert reconnected == 1


def test_imported_generator_functions_and_environment_are_the_workers(launch):
    source = """
from os import environ
from random import random
from numpy.random import rand
from islands import Real, optimize
def draw(params):
    return {"score": random(), "numpy": rand(), "threads": environ["OMP_NUM_THREADS"]}
trials = evaluate(draw, max_evaluations=3, recycle_after=1, threads=1).trials
report(distinct=[trials.score.nunique(), trials.metric_numpy.nunique()], threads=trials.metric_threads[0])
"""
    assert launch(EVALUATE + source).reports() == [{"distinct": [3, 3], "threads": "1"}]


def test_search_runs_without_memfd_create_or_an_mpi_library(launch):
    """conda-forge's Python has no `os.memfd_create`. Lightning imports mpi4py.MPI, and catches only ImportError."""
    source = """
vars(os).pop("memfd_create", None)
from islands import Real, optimize
def has_mpi(params):
    try:
        from mpi4py import MPI
    except ImportError:
        return False
    return True
report(worker=evaluate(has_mpi).best_score, script=has_mpi({}))
"""
    job = launch(EVALUATE + source, env={"MPI4PY_LIBMPI": "missing-libmpi.so"})
    assert job.reports() == [{"worker": 0, "script": False}]


class DivergedError(ValueError):
    def __init__(self, epoch, *, loss):
        super().__init__(f"loss={loss} in epoch {epoch}")
        self.loss = loss


class CheckpointError(FileNotFoundError):
    def __init__(self, path):
        super().__init__(2, "No checkpoint", path)


@pytest.mark.parametrize(
    "error", [DivergedError(3, loss=9.0), CheckpointError("a.pt"), SystemExit(3), OSError(28, "Full", "a"), KeyError(1)]
)
def test_exception_is_rebuilt_with_its_class_message_and_attributes(error):
    rebuilt = Mishap.of(error).exception("Raised in a worker")
    assert (type(rebuilt), str(rebuilt), vars(rebuilt)) == (type(error), str(error), vars(error))


def test_exception_keeps_its_class_without_an_attribute_that_cannot_be_pickled():
    error = DivergedError(3, loss=(value for value in ()))
    rebuilt = Mishap.of(error).exception("Raised in a worker")
    assert (type(rebuilt), str(rebuilt), rebuilt.loss) == (DivergedError, str(error), None)


def test_connection_that_is_opened_behind_a_flag_is_opened_by_the_worker(launch, tmp_path):
    module = """
        import sqlite3
        class Database:
            def __init__(self):
                self.connection, self.ready, self.doubles = None, False, False
            def query(self):
                if not self.ready:
                    self.connection = sqlite3.connect(":memory:")
                    self.ready = True
                return self.connection.execute("select 3").fetchone()[0] * (1 + self.doubles)
        database = Database()
    """
    write_modules(tmp_path, {"storage.py": module})
    source = """
import storage
from islands import Real, optimize
storage.database.query()
storage.database.doubles = True
report(score=evaluate(lambda params: storage.database.query()).best_score)
"""
    assert launch(EVALUATE + source).reports() == [{"score": 6}]


def test_objective_can_name_a_function_whose_type_has_no_module_name(launch):
    """The type of a function that Cython 3.1.1 has compiled is like this one."""
    source = """
from islands import Real, optimize
class Compiled:
    __module__ = property(lambda self: "library")
    def __call__(self):
        return 3
    def __reduce__(self):
        return getattr, (3, "__abs__")
compiled = Compiled()
report(score=evaluate(lambda params: compiled(), run_dir="run").best_score)
"""
    assert launch(EVALUATE + source).reports() == [{"score": 3}]
