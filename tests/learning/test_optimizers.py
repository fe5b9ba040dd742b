import numpy as np
import pytest

from xshell.arrays import distinct_rows
from xshell.learning.optimizers import Adam, soft_threshold


def test_adam_takes_the_steps_of_the_published_formula():
    adam, mean, square = Adam.like(np.zeros(3), epsilon=1e-8), 0, 0
    for step, gradient in enumerate(np.random.default_rng(0).normal(size=(5, 3)), 1):
        mean, square = 0.9 * mean + 0.1 * gradient, 0.95 * square + 0.05 * gradient**2
        expected = 0.1 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.95**step)) + 1e-8)
        assert adam.step(gradient, 0.1) == pytest.approx(expected)


def test_soft_thresholding_stops_at_zero():
    assert soft_threshold(np.array([-3, -0.5, 0.5, 3]), np.ones(4)).tolist() == [-2, 0, 0, 2]


def test_distinct_rows_are_those_that_sorting_finds():
    table = np.random.default_rng(0).integers(3, size=(300, 5)).astype(np.float32)
    firsts, sets = distinct_rows(table[:, :2], table[:, 2:])
    assert sorted(firsts) == sorted(np.unique(table, axis=0, return_index=True)[1])
    assert (table[firsts][sets] == table).all()
