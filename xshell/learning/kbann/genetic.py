"""A genetic algorithm on the weights. It needs no gradient, so steps stay hard and questions can count."""

from collections.abc import Callable

import numpy as np

from xshell.arrays import Floats
from xshell.learning.kbann.simplify import simplified
from xshell.learning.kbann.task import Refined, Task
from xshell.learning.options import Options
from xshell.neural.activations import TIE
from xshell.progress import Progress, Run

GENERATIONS = 150
POPULATION = 100
ELITE = 4
TOURNAMENT = 3
MUTATION = 1.5  # the standard deviation of a change to a weight
SIGMOID_MUTATION = 3  # times that for a sigmoid, which needs larger weights
MAX_MUTATED = 0.3  # of a child's weights
ZEROED = 0.15  # of mutations set their weight to zero, which is what saves a question
REDRAWN = 0.5  # neurons of a child, on average, have all their weights drawn anew
MIN_SAVING = 0.1  # questions a case, for which rules and weights are worth changing
MAX_COUNTED = 40  # networks whose questions are counted, which is slow


class Evolution:
    """A population of (networks, free weights). Fitness is fewer mistakes first, then fewer questions."""

    def __init__(self, task: Task, mean_questions: Callable[[Floats], float], options: Options) -> None:
        self.task, self.mean_questions = task, mean_questions
        self.generator = np.random.default_rng(options.seed)
        self.neurons, self.columns = task.free.nonzero()  # of each gene
        is_sigmoid = np.array([unit.activation == "sigmoid" for unit in task.network.units])
        self.spreads = (options.rate or MUTATION) * np.where(is_sigmoid[self.neurons], SIGMOID_MUTATION, 1)
        self.champion, self.cost = task.network.weights[task.free], task.cost(task.network.weights).mean()
        self.population = np.vstack(
            [self.champion, self._mutated(np.tile(self.champion, (POPULATION - 1, 1)))]
        )
        self.counted: dict[bytes, float] = {}

    def advance(self, max_counted: float) -> None:
        """Breed one generation. Questions are counted only for the elite that tie with the champion."""
        costs = self.task.costs_at(self.population).mean(axis=1)
        links = np.count_nonzero(self.population[:, self.columns > 0], axis=1)
        # Among equals, chance keeps the search moving on a plateau. Once right, the sparsest lead.
        order = np.lexsort((self.generator.random(POPULATION), links * (self.cost == 0), costs))
        ranked, costs = self.population[order], costs[order]
        if costs[0] < self.cost - TIE:
            self.champion, self.cost = ranked[0], costs[0]
        else:
            for rival in ranked[:ELITE][costs[:ELITE] <= self.cost + TIE]:
                if len(self.counted) < max_counted:
                    self.champion = min(self.champion, rival, key=self._questions)
        ranked = np.vstack([self.champion, ranked[:-1]])
        self.population = np.vstack([ranked[:ELITE], self._mutated(self._children(ranked))])

    def _questions(self, genes: Floats) -> float:
        if (key := genes.tobytes()) not in self.counted:
            self.counted[key] = self.mean_questions(self.task.weights_at(genes))
        return self.counted[key]

    def _children(self, ranked: Floats) -> Floats:
        """Tournament selection, then uniform crossover of whole neurons."""
        count = POPULATION - ELITE
        mothers, fathers = self.generator.integers(POPULATION, size=(2, count, TOURNAMENT)).min(axis=2)
        is_maternal = self.generator.random((count, len(self.task.free))) < 0.5
        return np.asarray(np.where(is_maternal[:, self.neurons], ranked[mothers], ranked[fathers]))

    def _mutated(self, genes: Floats) -> Floats:
        """Each child mutates at its own rate, from about one weight up to `MAX_MUTATED` of them."""
        random, (count, size) = self.generator.random, genes.shape
        least = min(1 / max(size, 1), MAX_MUTATED)
        is_hit = random(genes.shape) < least * (MAX_MUTATED / least) ** random((count, 1))
        jumps = self.generator.normal(0, self.spreads, genes.shape)
        genes = np.where(is_hit, (genes + jumps) * (random(genes.shape) > ZEROED), genes)
        # A neuron that has stopped firing, or never stops, is out of reach of small changes.
        is_redrawn = random((count, len(self.task.free))) < REDRAWN / max(len(np.unique(self.neurons)), 1)
        return np.where(is_redrawn[:, self.neurons], jumps, genes)


def evolve(
    task: Task, mean_questions: Callable[[Floats], float], options: Options, run: Run, stage: str
) -> Refined:
    """Run the genetic algorithm, then undo the changes that no case needs, unless they save questions."""
    evolution, total, losses = Evolution(task, mean_questions, options), options.epochs or GENERATIONS, []
    with run.stoppable():
        for generation in range(1, total + 1):
            evolution.advance(MAX_COUNTED * generation / total)
            losses.append(float(evolution.cost))
            run.watch(Progress(stage, generation, total, losses[-1]))
        champion = task.weights_at(evolution.champion)
        simple = simplified(task, champion)
        is_shorter = mean_questions(champion) <= mean_questions(simple) - MIN_SAVING
        return Refined(champion if is_shorter else simple, tuple(losses))
    return Refined(simplified(task, task.weights_at(evolution.champion)), tuple(losses))
