"""Membership functions, each beside its gradient. Parameters are in MATLAB's order, and broadcast."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from xshell.arrays import Floats
from xshell.knowledge.statements import FuzzySet

FINE_GRID = 20_001

Gradient = list[Any]  # a membership's derivative by each parameter, in the shape's order


def rising(x: Floats, a: Any, b: Any) -> Any:
    # A vertical edge divides by zero, and `fmin` passes over the 0/0 on the edge itself.
    return np.maximum(np.fmin((x - a) / (b - a), 1.0), 0.0)


def _rising_gradient(x: Floats, a: Any, b: Any) -> Gradient:
    """Zero at a corner, and everywhere on a vertical edge."""
    on_edge = (x > a) & (x < b)
    return [np.where(on_edge, gap / (b - a) ** 2, 0) for gap in (x - b, a - x)]


def _falling_gradient(x: Floats, a: Any, b: Any) -> Gradient:
    return [-part for part in _rising_gradient(x, a, b)]


def trapezoid(x: Floats, a: Any, b: Any, c: Any, d: Any) -> Any:
    return np.maximum(np.fmin(np.fmin((x - a) / (b - a), (d - x) / (d - c)), 1.0), 0.0)


def _triangle_gradient(x: Floats, a: Any, b: Any, c: Any) -> Gradient:
    left, right = _rising_gradient(x, a, b), _falling_gradient(x, b, c)
    return [left[0], left[1] + right[0], right[1]]


def gaussian(x: Floats, sigma: Any, centre: Any) -> Any:
    return np.exp(-0.5 * np.square((x - centre) / sigma))


def _gaussian_gradient(x: Floats, sigma: Any, centre: Any) -> Gradient:
    distance = (x - centre) / sigma
    by_centre = gaussian(x, sigma, centre) * distance / sigma
    return [by_centre * distance, by_centre]


def gaussian_pair(x: Floats, sigma1: Any, centre1: Any, sigma2: Any, centre2: Any) -> Any:
    left, right = np.minimum(x, centre1), np.maximum(x, centre2)
    return gaussian(left, sigma1, centre1) * gaussian(right, sigma2, centre2)


def _gaussian_pair_gradient(x: Floats, sigma1: Any, centre1: Any, sigma2: Any, centre2: Any) -> Gradient:
    left, right = (np.minimum(x, centre1), sigma1, centre1), (np.maximum(x, centre2), sigma2, centre2)
    return _product_rule(
        gaussian(*left), _gaussian_gradient(*left), gaussian(*right), _gaussian_gradient(*right)
    )


def bell(x: Floats, width: Any, slope: Any, centre: Any) -> Any:
    return 1 / (1 + np.abs((x - centre) / width) ** (2 * slope))


def _bell_gradient(x: Floats, width: Any, steepness: Any, centre: Any) -> Gradient:
    height = bell(x, width, steepness, centre)
    bend, offset = 2 * height * (1 - height), np.where(x == centre, width, x - centre)
    return [bend * steepness / width, -bend * np.log(np.abs(offset / width)), bend * steepness / offset]


def sigmoid(x: Floats, slope: Any, centre: Any) -> Any:
    return 1 / (1 + np.exp(slope * (centre - x)))


def _sigmoid_gradient(x: Floats, slope: Any, centre: Any) -> Gradient:
    height = sigmoid(x, slope, centre)
    return [height * (1 - height) * (x - centre), height * (height - 1) * slope]


def _sigmoid_difference_gradient(x: Floats, a: Any, b: Any, c: Any, d: Any) -> Gradient:
    sign = np.sign(sigmoid(x, a, b) - sigmoid(x, c, d))
    return _product_rule(-sign, _sigmoid_gradient(x, a, b), sign, _sigmoid_gradient(x, c, d))


def s_curve(x: Floats, a: Any, b: Any) -> Any:
    way = rising(x, a, b)
    return np.where(way < 0.5, 2 * way**2, 1 - 2 * (1 - way) ** 2)


def _s_curve_gradient(x: Floats, a: Any, b: Any) -> Gradient:
    way = rising(x, a, b)
    return [4 * np.minimum(way, 1 - way) * part for part in _rising_gradient(x, a, b)]


def z_curve(x: Floats, a: Any, b: Any) -> Any:
    return s_curve(-x, -b, -a)


def _z_curve_gradient(x: Floats, a: Any, b: Any) -> Gradient:
    return [-part for part in _s_curve_gradient(x, a, b)]


def _product_rule(first: Any, by_first: Gradient, second: Any, by_second: Gradient) -> Gradient:
    return [part * second for part in by_first] + [part * first for part in by_second]


SHAPES: dict[str, Callable[..., Any]] = {
    "triangle": lambda x, a, b, c: trapezoid(x, a, b, b, c),
    "trapezoid": trapezoid,
    "gaussian": gaussian,
    "gaussian-pair": gaussian_pair,
    "bell": bell,
    "sigmoid": sigmoid,
    "sigmoid-difference": lambda x, a, b, c, d: np.abs(sigmoid(x, a, b) - sigmoid(x, c, d)),
    "sigmoid-product": lambda x, a, b, c, d: sigmoid(x, a, b) * sigmoid(x, c, d),
    "s-curve": s_curve,
    "z-curve": z_curve,
    "pi-curve": lambda x, a, b, c, d: s_curve(x, a, b) * z_curve(x, c, d),
    "rising": rising,
    "falling": lambda x, a, b: 1 - rising(x, a, b),
}
GRADIENTS: dict[str, Callable[..., Gradient]] = {
    "triangle": _triangle_gradient,
    "trapezoid": lambda x, a, b, c, d: _rising_gradient(x, a, b) + _falling_gradient(x, c, d),
    "gaussian": _gaussian_gradient,
    "gaussian-pair": _gaussian_pair_gradient,
    "bell": _bell_gradient,
    "sigmoid": _sigmoid_gradient,
    "sigmoid-difference": _sigmoid_difference_gradient,
    "sigmoid-product": lambda x, a, b, c, d: _product_rule(
        sigmoid(x, a, b), _sigmoid_gradient(x, a, b), sigmoid(x, c, d), _sigmoid_gradient(x, c, d)
    ),
    "s-curve": _s_curve_gradient,
    "z-curve": _z_curve_gradient,
    "pi-curve": lambda x, a, b, c, d: _product_rule(
        s_curve(x, a, b), _s_curve_gradient(x, a, b), z_curve(x, c, d), _z_curve_gradient(x, c, d)
    ),
    "rising": _rising_gradient,
    "falling": _falling_gradient,
}


def parameters(fuzzy_set: FuzzySet) -> Floats:
    return np.asarray(np.array(fuzzy_set.parameters) + 0.0)  # a -0 would invert a vertical edge


def membership(fuzzy_set: FuzzySet, x: ArrayLike) -> Floats:
    """How far each number belongs to the set, from 0 to 1."""
    with np.errstate(all="ignore"):
        return np.asarray(SHAPES[fuzzy_set.shape](np.asarray(x, float), *parameters(fuzzy_set)))


def _peak(fuzzy_set: FuzzySet) -> tuple[float, float] | None:
    """The ends of the stretch where the set is highest, if a formula gives them."""
    match fuzzy_set.shape, fuzzy_set.parameters:
        case ("triangle", (_, top, _)) | ("gaussian" | "bell", (*_, top)):
            return top, top
        case ("trapezoid" | "pi-curve", (_, start, end, _)) | ("gaussian-pair", (_, start, _, end)):
            return (start, end) if start <= end else None
        case "s-curve" | "rising", (_, start):
            return start, np.inf
        case "z-curve" | "falling", (end, _):
            return -np.inf, end
        case "sigmoid", (slope, _):
            return (np.inf, np.inf) if slope > 0 else (-np.inf, -np.inf)
    return None


def centre(fuzzy_set: FuzzySet, low: float, high: float) -> float:
    """The middle of the set's peak, as far as that lies from `low` to `high`."""
    if peak := _peak(fuzzy_set):
        start, end = (min(max(edge, low), high) for edge in peak)
        return (start + end) / 2
    grid = np.linspace(low, high, FINE_GRID)
    heights = membership(fuzzy_set, grid)
    return float(grid[heights == heights.max()].mean())


def turning_points(fuzzy_set: FuzzySet) -> list[float]:
    """Points that cut all numbers into stretches where the set only rises or only falls."""
    if peak := _peak(fuzzy_set):
        return [edge for edge in peak if np.isfinite(edge)][:1]
    scales, centres = parameters(fuzzy_set).reshape(2, 2).T
    # Farther from its centres, a sigmoid is flat to the last digit. A Gaussian pair turns between its own.
    margins = 0 * scales if fuzzy_set.shape == "gaussian-pair" else 40 / np.where(scales, abs(scales), np.inf)
    stretches = np.linspace([centres[0], *centres - margins], [centres[1], *centres + margins], FINE_GRID)
    grid = np.unique(stretches)
    slopes = np.sign(np.diff(membership(fuzzy_set, grid).round(12)))
    moving = np.flatnonzero(slopes)
    return [float(x) for x in grid[moving[1:][np.diff(slopes[moving]) != 0]]]
