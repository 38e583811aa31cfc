"""Individuals come back from a journal with the same contents, types and attributes."""

import array
import enum
import operator
import random
import threading
from collections import Counter, OrderedDict, namedtuple
from dataclasses import dataclass

import numpy as np
import pytest
from deap import base, creator, gp, tools
from hypothesis import given
from hypothesis import strategies as st

from islands import RunFolderError
from islands.tuning.individuals import IndividualForm
from islands.tuning.tree_nodes import TreeNodes
from tests.tuning.deap_programs import (
    create_onemax_toolbox,
    create_tree_toolbox,
    create_typed_primitive_set,
    get_class,
    get_genomes,
    run_evolve,
)

Bits, Vector, Tree = get_class("Bits", list), get_class("Vector", np.ndarray), get_class("Tree", gp.PrimitiveTree)
Point = namedtuple("Point", "x y")
Colour = enum.Enum("Colour", "RED GREEN")


@dataclass(frozen=True)
class Layer:
    width: int


def describe_value(value):
    """A comparable description that includes every type."""
    if isinstance(value, gp.Primitive):
        return value.name, value.args, value.ret
    if isinstance(value, gp.Terminal):
        return type(value), value.name, value.value, value.ret, value.format()
    if isinstance(value, enum.Enum):
        return value
    attributes = {name: describe_value(item) for name, item in getattr(value, "__dict__", {}).items()}
    if isinstance(value, np.ndarray):
        contents = value.dtype, value.shape, describe_value(value.tolist())
    elif isinstance(value, list | tuple | dict):
        contents = list(map(describe_value, value.items() if isinstance(value, dict) else value))
    elif isinstance(value, set | frozenset):
        contents = sorted(map(describe_value, value), key=repr)
    else:
        contents = repr(value)
    return type(value), contents, attributes


def create_form(example, toolbox=None):
    form = IndividualForm([example], TreeNodes(toolbox or base.Toolbox()))
    form.check_storable()
    return form


def assert_round_trip(form, individual):
    assert describe_value(form.restore(form.store(individual))) == describe_value(individual)


def set_attributes(individual, **attributes):
    vars(individual).update(attributes)
    return individual


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary() | st.complex_numbers()
HASHABLES = st.integers() | st.text() | st.tuples(st.integers()) | st.frozensets(st.integers())
VALUES = st.recursive(
    SCALARS | st.sets(HASHABLES) | st.floats(width=32).map(np.float32),
    lambda values: st.lists(values) | st.tuples(values, values) | st.dictionaries(HASHABLES, values),
    max_leaves=6,
)


@given(st.lists(VALUES, max_size=3), VALUES)
def test_nested_values_round_trip(genes, annotation):
    assert_round_trip(create_form(Bits()), set_attributes(Bits(genes), annotation=annotation))


@pytest.mark.parametrize(
    "individual",
    [
        *(Vector(np.ones((2, 3), dtype)) for dtype in ("float32", "uint8", "bool", "complex64", "U3")),
        Vector([]),
        Vector([None, {1: 2}]),
        Bits([np.zeros((2, 2), "float16"), np.int8(3), np.str_("a"), np.bool_(True)]),
        Bits([Layer(3), Point(1, 2.0), Colour.RED]),
        get_class("Items", set)([1, (2, 3)]),
        get_class("Order", Counter)("aab"),
        get_class("Settings", OrderedDict)(b=[1], a={2}),
        set_attributes(get_class("Floats", array.array, typecode="f")([0.5]), strategy=array.array("d", [0.1])),
        set_attributes(Bits([1]), best=Vector([0.5]), speed=np.ones(2, "float32")),
    ],
    ids=lambda individual: type(individual).__name__,
)
def test_individual_round_trips(individual):
    assert_round_trip(create_form(individual), individual)


def test_types_absent_from_initial_population_round_trip():
    best = Bits([1])
    best.fitness.values = (2.0,)
    individual = set_attributes(Vector([0.5, 1.5]), best=best, weights=np.ones(2, "float32"))
    individual.fitness.is_feasible = False
    assert_round_trip(create_form(Vector([0, 1])), individual)


def test_unstorable_annotation_is_omitted_with_warning():
    form = create_form(Bits([0]))
    with pytest.warns(UserWarning, match="'lock'"):
        stored = form.store(set_attributes(Bits([1]), lock=threading.Lock(), age=3))
    assert describe_value(form.restore(stored)) == describe_value(set_attributes(Bits([1]), age=3))


def assert_resume_restores_genomes(toolbox, run_directory, **options):
    first, second = (run_evolve(toolbox, max_evaluations=n, run_dir=run_directory, **options) for n in (30, 45))
    assert list(map(describe_value, get_genomes(second)[:30])) == list(map(describe_value, get_genomes(first)))
    assert [record.outcome.state for record in second.records] == ["complete"] * 45


def test_resume_restores_nodes_that_share_a_name(tmp_path):
    assert_resume_restores_genomes(create_tree_toolbox(create_typed_primitive_set()), tmp_path)


def test_resume_restores_terminals_that_semantic_operators_create(tmp_path):
    pset = gp.PrimitiveSet("main", 1)
    for function in (operator.add, operator.sub, operator.mul):
        pset.addPrimitive(function, 2)
    pset.addPrimitive(np.tanh, 1, name="lf")
    pset.addTerminal([1, 2])
    toolbox = create_tree_toolbox(pset)
    toolbox.register("mate", gp.cxSemantic, pset=pset, min=1, max=1)
    toolbox.register("mutate", gp.mutSemantic, pset=pset, min=1, max=1)
    assert_resume_restores_genomes(toolbox, tmp_path)


def test_resume_restores_automatically_defined_functions(tmp_path):
    function_set, main_set = gp.PrimitiveSet("ADF0", 2), gp.PrimitiveSet("MAIN", 1)
    function_set.addPrimitive(operator.mul, 2)
    main_set.addADF(function_set)
    main_set.renameArguments(ARG0="x")
    psets, program_class = (main_set, function_set), get_class("Program", list)
    toolbox = create_onemax_toolbox()
    toolbox.register("individual", lambda: program_class(gp.PrimitiveTree(gp.genFull(pset, 1, 2)) for pset in psets))
    toolbox.register("evaluate", lambda trees: (gp.compileADF(trees, psets)(0.9),))
    toolbox.register("mate", lambda first, second: (first, second))
    toolbox.register("mutate", lambda trees: (program_class([gp.mutShrink(trees[0])[0], trees[1]]),))
    assert_resume_restores_genomes(toolbox, tmp_path, problem_id="adf")


def test_resume_restores_evolution_strategies(tmp_path):
    strategy_class = get_class("StepSizes", array.array, typecode="d")
    individual_class = get_class("Strategist", array.array, typecode="d", strategy=None)
    toolbox = create_onemax_toolbox()
    toolbox.register(
        "individual", lambda: set_attributes(individual_class([random.random()] * 3), strategy=strategy_class([1] * 3))
    )
    toolbox.register("mate", tools.cxESBlend, alpha=0.1)
    toolbox.register("mutate", tools.mutESLogNormal, c=1.0, indpb=0.5)
    assert_resume_restores_genomes(toolbox, tmp_path)


def test_primitive_set_is_found_in_instance_of_bound_method():
    class TreeFactory:
        def __init__(self):
            self.pset = create_typed_primitive_set()

        def create_tree(self):
            return Tree(gp.genFull(self.pset, 1, 2))

    toolbox = base.Toolbox()
    toolbox.register("individual", TreeFactory().create_tree)
    assert_round_trip(create_form(toolbox.individual(), toolbox), toolbox.individual())


def test_missing_tree_node_is_named():
    toolbox = create_tree_toolbox(create_typed_primitive_set())
    with pytest.raises(RunFolderError, match="'sub'"):
        create_form(toolbox.individual(), toolbox).restore({"": "[('sub',), ('ARG0',), ('ARG0',)]"})


def test_untyped_journal_restores_tree_by_argument_types():
    toolbox = create_tree_toolbox(create_typed_primitive_set())
    form = create_form(toolbox.individual(), toolbox)
    random.seed(0)
    for tree in (toolbox.individual() for _ in range(30)):
        names = [(node.name, node.value) if node.name == "uniform" else (node.name,) for node in tree]
        assert describe_value(form.restore({"": repr(names)})) == describe_value(tree)


@pytest.mark.parametrize(
    ("example", "stored", "expected"),
    [
        (Vector(np.ones(1, "float32")), {"": "[0.5, inf]"}, Vector(np.array([0.5, np.inf], "float32"))),
        (Vector([1]), {"": "[0.5]"}, Vector([0.5])),
        (Vector([True]), {"": "[2]"}, Vector([2])),
        (creator.Items(), {"": "{(1, 2)}"}, creator.Items([(1, 2)])),
        (
            set_attributes(Bits(), strategy=array.array("d")),
            {"": "[(1, 2)]", "strategy": "[0.5]", "age": "3"},
            set_attributes(Bits([(1, 2)]), strategy=array.array("d", [0.5]), age=3),
        ),
    ],
)
def test_untyped_journal_restores_individual(example, stored, expected):
    assert describe_value(create_form(example).restore(stored)) == describe_value(expected)
