"""Small DEAP programs, and a quiet `evolve` that runs them in this process."""

import operator
import random
from functools import partial

from deap import base, creator, gp, tools

from islands import evolve


def get_class(name, container, weights=(1.0,), fitness_base=base.Fitness, **attributes):
    if not hasattr(creator, name):
        creator.create(f"{name}Fitness", fitness_base, weights=weights)
        creator.create(name, container, fitness=getattr(creator, f"{name}Fitness"), **attributes)
    return getattr(creator, name)


def create_onemax_toolbox(individual_class=None, bit_count=30):
    toolbox = base.Toolbox()
    toolbox.register("bit", random.randint, 0, 1)
    toolbox.register(
        "individual", tools.initRepeat, individual_class or get_class("Bits", list), toolbox.bit, bit_count
    )
    toolbox.register("evaluate", lambda individual: (sum(individual),))
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=0.05)
    toolbox.register("select", tools.selTournament, tournsize=3)
    return toolbox


def create_typed_primitive_set():
    pset = gp.PrimitiveSetTyped("main", [float, int], float)
    pset.addPrimitive(operator.add, [float, float], float)
    pset.addPrimitive(operator.add, [int, int], int)
    pset.addPrimitive(operator.mul, [float, int], float)
    pset.addTerminal(2, int)
    pset.addTerminal(2, float)
    pset.addEphemeralConstant("uniform", partial(random.uniform, -1, 1), float)
    pset.renameArguments(ARG0="x")
    return pset


def create_tree_toolbox(pset):
    toolbox = base.Toolbox()
    toolbox.register("expression", gp.genFull, pset=pset, min_=2, max_=3)
    toolbox.register("individual", tools.initIterate, get_class("Tree", gp.PrimitiveTree), toolbox.expression)
    toolbox.register("evaluate", lambda tree: (-abs(len(tree) - 12),))
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", gp.mutUniform, expr=toolbox.expression, pset=pset)
    toolbox.register("select", tools.selTournament, tournsize=2)
    return toolbox


def run_evolve(toolbox, **options):
    defaults = {"population_size": 12, "max_evaluations": 60, "seed": 0, "workers": 0, "progress": False}
    return evolve(toolbox, **defaults | options)


def get_genomes(result):
    return [record.candidate.genome for record in result.records]
