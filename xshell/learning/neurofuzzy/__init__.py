"""The neuro-fuzzy learners.

anfis.py            Sugeno rules as a network; the hybrid rule; Levenberg-Marquardt
anfis_selection.py  its rules on a grid or on clusters, chosen by cross-validation
mamdani.py          the five-layer network, its backpropagation and its pruning
mamdani_rules.py    proposing its rules from cases; training an expert's
tree.py             the fuzzy decision tree and its perceptron
step.py             one update of a Mamdani network or ANFIS, with every number shown
kohonen.py          the Kohonen fuzzifier

They share sample.py (weighted cases, folds and early stopping), partitions.py (initial sets),
trainable_sets.py (sets as parameters) and premise_layers.py (memberships to firing strengths, and back).
"""
