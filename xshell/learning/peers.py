"""scikit-learn's decision tree and random forest, on their defaults, for `compare` to show."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from xshell.arrays import Floats
from xshell.cases.columns import Cases, Column

PEERS = {
    "tree": (DecisionTreeClassifier, DecisionTreeRegressor),
    "forest": (RandomForestClassifier, RandomForestRegressor),
}
MAX_CASES = 10_000  # past these limits the forest would take longer than all the rest
MAX_CELLS = 5_000_000
MAX_SIZE = 1e30  # of a number, as scikit-learn's trees work in single precision


class Peer:
    """One model for each target. A choice is one-hot, and a don't-know is NaN."""

    def __init__(self, name: str, train: Cases, seed: int) -> None:
        features = _features(train)
        self.models: list[Any] = []
        for target in train.targets:
            model = PEERS[name][target.variable.range is not None](random_state=seed % 2**32)
            self.models.append(model.fit(features[target.known], target.values[target.known]))
        self.trees = [tree for model in self.models for tree in getattr(model, "estimators_", [model])]
        self.nodes = sum(tree.tree_.node_count for tree in self.trees)

    def predict(self, cases: Cases) -> Floats:
        """(targets, cases), encoded as in a column."""
        features = _features(cases)
        return np.array([model.predict(features) for model in self.models])

    def questions(self, cases: Cases) -> float:
        """The mean number of columns on a case's path through the trees."""
        owners = np.repeat(np.arange(len(cases.inputs)), [*map(_width, cases.inputs)])
        features, is_asked = _features(cases), np.zeros((len(cases), len(cases.inputs)), bool)
        for tree in self.trees:
            rows, nodes = tree.decision_path(features).nonzero()
            read = tree.tree_.feature[nodes]
            is_asked[rows[read >= 0], owners[read[read >= 0]]] = True
        return float(is_asked.sum(axis=1).mean())


def is_small(train: Cases) -> bool:
    return len(train) <= MAX_CASES and len(train) * sum(map(_width, train.inputs)) <= MAX_CELLS


def _width(column: Column) -> int:
    return len(column.variable.options) or 1


def _features(cases: Cases) -> Floats:
    def encoded(column: Column) -> Floats:
        values = column.values[:, None]
        if column.variable.options:
            return np.where(np.isnan(values), np.nan, values == np.arange(_width(column)))
        return values.clip(-MAX_SIZE, MAX_SIZE)

    return np.hstack([encoded(column) for column in cases.inputs])
