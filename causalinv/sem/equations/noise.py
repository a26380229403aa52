"""The families of noise: how each is drawn, and its exact mean, variance and outcomes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.random import Generator

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError
from causalinv.sem.equations.expressions import ONE, Call, Constant, Expression, Family, Number, Outcomes, Sum
from causalinv.sem.equations.functions import as_exact
from causalinv.sem.limits import MAX_OUTCOMES


class _Spread(Family):
    """A family whose last argument is a spread."""

    def check(self, *values: Any) -> None:
        self._require(values[-1] >= 0, f"{self.signature[-1][0]} must not be negative", values[-1])


@dataclass(frozen=True)
class Normal(_Spread):
    signature = (("mean", 0), ("sd", 1))
    is_location_scale = True

    def fill(self, rng: Generator, out: Floats, *values: Any) -> None:
        rescale(rng.standard_normal(out=out), *values)

    def variance(self, *arguments: Expression) -> Expression:
        return arguments[1] ** 2


@dataclass(frozen=True)
class Laplace(_Spread):
    signature = (("loc", 0), ("scale", 1))
    is_location_scale = True

    def fill(self, rng: Generator, out: Floats, *values: Any) -> None:
        out[:] = rng.laplace(size=len(out))
        rescale(out, *values)

    def variance(self, *arguments: Expression) -> Expression:
        return arguments[1] ** 2 * 2


@dataclass(frozen=True)
class Exponential(_Spread):
    signature = (("scale", 1),)

    def fill(self, rng: Generator, out: Floats, *values: Any) -> None:
        rescale(rng.standard_exponential(out=out), 0, *values)

    def variance(self, *arguments: Expression) -> Expression:
        return arguments[0] ** 2


@dataclass(frozen=True)
class LogNormal(_Spread):
    signature = (("mu", 0), ("sigma", 1))

    def fill(self, rng: Generator, out: Floats, *values: Any) -> None:
        np.exp(rescale(rng.standard_normal(out=out), *values), out=out)

    def mean(self, *arguments: Expression) -> Expression:
        return Call("exp", (arguments[0] + arguments[1] ** 2 / 2,))

    def variance(self, *arguments: Expression) -> Expression:
        return (Call("exp", (arguments[1] ** 2,)) - 1) * self.mean(*arguments) ** 2


@dataclass(frozen=True)
class Uniform(Family):
    signature = (("low", 0), ("high", 1))

    def check(self, *values: Any) -> None:
        width = values[1] - values[0]
        self._require(width >= 0, "high − low must not be negative", width)

    def fill(self, rng: Generator, out: Floats, *values: Any) -> None:
        rescale(rng.random(out=out), values[0], values[1] - values[0])

    def mean(self, *arguments: Expression) -> Expression:
        return (arguments[0] + arguments[1]) / 2

    def variance(self, *arguments: Expression) -> Expression:
        return (arguments[1] - arguments[0]) ** 2 / 12


@dataclass(frozen=True)
class StudentT(Family):
    signature = (("df", None), ("loc", 0), ("scale", 1))

    def check(self, *values: Any) -> None:
        self._require(values[0] > 0, "df must be positive", values[0])
        self._require(values[2] >= 0, "scale must not be negative", values[2])

    def fill(self, rng: Generator, out: Floats, *values: Any) -> None:
        out[:] = rng.standard_t(values[0], size=len(out))
        rescale(out, *values[1:])

    def mean(self, *arguments: Expression) -> Expression | None:
        return None if _is_at_most(arguments[0], 1) else arguments[1]

    def variance(self, *arguments: Expression) -> Expression | None:
        df, _, scale = arguments
        return None if _is_at_most(df, 2) else scale**2 * df / (df - 2)


@dataclass(frozen=True)
class Bernoulli(Family):
    signature = (("p", None),)

    def check(self, *values: Any) -> None:
        self._require((values[0] >= 0) & (values[0] <= 1), "p must lie between 0 and 1", values[0])

    def fill(self, rng: Generator, out: Floats, *values: Any) -> None:
        out[:] = rng.random(out=out) < values[0]

    def variance(self, *arguments: Expression) -> Expression:
        return arguments[0] * (ONE - arguments[0])

    def outcomes(self, *values: Number) -> Outcomes:
        return {0: 1 - values[0], 1: values[0]}


@dataclass(frozen=True)
class Categorical(Family):
    """The values 0, 1, …, with one argument for the probability of each."""

    def check(self, *values: Any) -> None:
        for value in values:
            self._require(value >= 0, "probability must not be negative", value)
        total = sum(values, np.float64(0))
        self._require(abs(total - 1) <= 1e-9, "total probability must be 1", total)

    def fill(self, rng: Generator, out: Floats, *values: Any) -> None:
        remaining = rng.random(len(out))
        out[:] = 0
        for probability in values[:-1]:
            remaining -= probability
            out += remaining >= 0

    def mean(self, *arguments: Expression) -> Expression:
        return Sum(arguments, tuple(range(len(arguments))))

    def variance(self, *arguments: Expression) -> Expression:
        return Sum(arguments, tuple(k**2 for k in range(len(arguments)))) - self.mean(*arguments) ** 2

    def outcomes(self, *values: Number) -> Outcomes:
        return _normalised(range(len(values)), values)


@dataclass(frozen=True)
class ScipyNoise(Family):
    """A frozen ``scipy.stats`` distribution, or one of its newer random variables."""

    distribution: Any = field(repr=False)

    @property
    def name(self) -> str:
        family = getattr(self.distribution, "dist", self.distribution)
        return f"scipy.{getattr(family, 'name', type(family).__name__)}"

    def fill(self, rng: Generator, out: Floats, *values: Any) -> None:
        if hasattr(self.distribution, "rvs"):
            out[:] = self.distribution.rvs(size=len(out), random_state=rng)
        else:
            out[:] = self.distribution.sample(len(out), rng=rng)

    def mean(self, *arguments: Expression) -> Expression | None:
        return _finite_moment(self.distribution.mean)

    def variance(self, *arguments: Expression) -> Expression | None:
        return _finite_moment(getattr(self.distribution, "var", None) or self.distribution.variance)

    def outcomes(self, *values: Number) -> Outcomes | None:
        low, high = self.distribution.support()
        if not hasattr(self.distribution, "pmf") or not high - low < MAX_OUTCOMES:
            return None
        points = low + np.arange(high - low + 1)
        masses = self.distribution.pmf(points)
        return _normalised(points.tolist(), masses.tolist()) if math.isclose(masses.sum(), 1) else None


FAMILIES: dict[str, Family] = {
    family.__name__: family()
    for family in (Normal, Uniform, Laplace, StudentT, Exponential, LogNormal, Bernoulli, Categorical)
}


def as_scipy_noise(value: Any) -> ScipyNoise | None:
    """Wrap `value` if it is a scipy distribution. This needs no import of scipy.stats."""
    if not (hasattr(value, "rvs") or hasattr(value, "icdf")):
        return None
    try:
        is_scalar = np.ndim(value.support()[0]) == 0 and np.isfinite(value.median())
    except (TypeError, AttributeError):
        is_scalar = False
    if not is_scalar:
        raise InputError("a scipy distribution needs one variable and valid arguments, as in stats.gamma(2).")
    return ScipyNoise(value)


def rescale(out: Floats, location: Any, scale: Any) -> Floats:
    """Turn `out` into location + scale · out, without the passes that would change nothing."""
    if isinstance(scale, np.ndarray) or scale != 1:
        out *= scale
    if isinstance(location, np.ndarray) or location != 0:
        out += location
    return out


def _is_at_most(argument: Expression, bound: int) -> bool:
    value = argument.value if isinstance(argument, Constant) else None
    return isinstance(value, int | float | Fraction) and value <= bound


def _finite_moment(moment: Callable[[], Any]) -> Expression | None:
    value = float(moment())
    return Constant(value) if math.isfinite(value) else None


def _normalised(points: Sequence[Number], masses: Sequence[Number]) -> Outcomes:
    exact = [Fraction(as_exact(mass)) for mass in masses]
    total = sum(exact)
    return {as_exact(point): mass / total for point, mass in zip(points, exact, strict=True)}
