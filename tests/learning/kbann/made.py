"""Cases made from the oracle's random knowledge bases."""

import random

import numpy as np

from tests.oracle import World, domain
from xshell.cases.columns import Cases, Column, encode


def some_worlds(kb, seed, count=30):
    rng = random.Random(seed)
    return [
        World(kb, {name: rng.choice(domain(ask)) for name, ask in kb.inputs.items()}) for _ in range(count)
    ]


def ties_a_default(world):
    """The one place where a network differs: OTHERWISE is a small bias to it, and so it also breaks ties."""
    return any(world.kb.default(name) and world.value(name) is None for name in world.kb.conclusions)


def cases_of(kb, worlds):
    def columns(variables):
        return tuple(
            Column(v, np.array([encode(v, w.value(v.name)) for w in worlds], float)) for v in variables
        )

    return Cases(columns(kb.inputs.values()), columns(kb.conclusions.values()), np.arange(len(worlds)) + 2)
