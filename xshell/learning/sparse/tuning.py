"""The tuned numbers of the sparse learner. One set serves every table."""

from dataclasses import dataclass


@dataclass
class Tuning:
    """Read when it is used, so that a benchmark can vary a field of `TUNING`."""

    # The pruning path. A penalty is in the loss of one case, but the last is in the mean loss.
    stages: int = 13
    first_penalty: float = 0.15
    first_regression_penalty: float = 0.01  # a slight input may still matter to a number
    last_penalty: float = 0.08
    knee: float = 0.5  # the norm below which a group's penalty is about a lasso's
    lasso: float = 0.1  # the penalty on a weight, against that on an input
    ridge: float = 0.1
    shallow: tuple[float, int, int] = (0.5, 60, 25)  # the learning rate; steps in the first stage, and later
    deep: tuple[float, int, int] = (0.15, 200, 40)
    fine_rate: float = 0.05  # for retraining, and for a number's patterns, where a longer step overshoots

    # The designs
    narrow: int = 16  # tanh units
    wide: int = 64
    solved: float = 0.1  # an error at which no larger design is tried
    many_classes: int = 20  # from which discriminant analysis is tried, and boosting is not

    # Patterns
    patterns: int = 32  # by sequential covering, for all the classes
    pattern_length: int = 4
    beam: int = 8
    m_estimate: float = 15  # imagined cases that draw a pattern's precision to the prior
    condition_price: float = 0.01  # in precision
    boosted_patterns: int = 400
    shrinkage: float = 0.7
    damping: float = 3  # added to the curvature in a Newton step

    # Model selection. A price is in root mean error, for the log of a count, so it suits any size of table.
    question_price: float = 0.06
    early_price: float = 0.01  # of a question, while proofs are still to be shortened
    weight_price: float = 0.003
    asked_power: float = 0.6  # a network that proves early asks for about this power of its inputs
    usual_error: float = 0.2  # at which the prices apply in full
    temperatures: tuple[float, ...] = (1, 0.6, 0.35)  # factors that may calibrate the scores
    min_gain: float = 0.25  # of the best gain over the baseline, which is kept at any price
    min_signal: float = 0.2  # standard errors; the best of many fits to noise seldom gains so much
    max_standard_error: float = 0.1  # or a small truth table could never earn hidden units
    few_cases: int = 10  # say too little when held out, so their training error counts instead

    # Early proofs
    proof_weights: tuple[float, ...] = (0.007, 0.02)  # of the second loss, one after another
    unknown_share: float = 0.75  # of UNKNOWN, that a simulated consultation beats before it stops

    # Rare classes
    max_alarms: float = 2.5  # verdicts for a rare class, for each of its cases
    significant_z: float = 2.5  # the rank z-score at which a network tells a class from the others
    max_lost: float = 0.02  # of the accuracy, in detecting all the rare classes
    very_rare: float = 0.1  # of the cases: the further below this they are, the more accuracy may be lost

    # Rounding
    rounding_loss: float = 0.07  # standard errors of the accuracy, that bands and whole points may cost
    grain: float = 0.05  # the most that rounding a weight may move the log-odds, or a number by its error


TUNING = Tuning()
