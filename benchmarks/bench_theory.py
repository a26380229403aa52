"""The theory checks beside what a user of SciPy or SymPy would write, a floor, or a stated limit."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from tempfile import TemporaryDirectory

import numpy as np
import sympy
from scipy.optimize import least_squares

from benchmarks.study_general_position import planted
from benchmarks.timing import Race, python, within
from causalinv.learners.penalties import QuadraticRisks, d_dist, d_lin
from theory_checks import general_position, invariant_predictors
from theory_checks.claims.random_instances import integer_moments


def scipy_witness(second_moments: np.ndarray, noise_moments: np.ndarray) -> np.ndarray:
    """Restart SciPy's Levenberg–Marquardt, with exact derivatives, until G(x)·u = 0 and |u| = 1."""
    rng, d = np.random.default_rng(0), noise_moments.shape[1]

    def residuals(z: np.ndarray) -> np.ndarray:
        return np.append((second_moments @ z[:d] - noise_moments) @ z[d:], 10 * (z[d:] @ z[d:] - 1))

    def jacobian(z: np.ndarray) -> np.ndarray:
        rows = np.hstack([second_moments @ z[d:], second_moments @ z[:d] - noise_moments])
        return np.vstack([rows, np.append(np.zeros(d), 20 * z[d:])])

    for _ in range(2000):
        if (fit := least_squares(residuals, rng.normal(size=2 * d), jacobian, method="lm")).cost < 1e-20:
            break
    return fit.x


def sympy_proof(second_moments: np.ndarray, noise_moments: np.ndarray) -> object:
    """The Gröbner basis of the largest minors of G(x)."""
    x = sympy.symbols(f"x:{noise_moments.shape[1]}")
    g = sympy.Matrix(second_moments @ x - noise_moments).to_DM()
    subsets = combinations(range(len(noise_moments)), len(x))
    minors = [g.domain.to_sympy(g.extract([*rows], [*range(len(x))]).det()) for rows in subsets]
    return sympy.groebner(minors, *x, order="grevlex")


def sympy_solutions(second_moments: np.ndarray, cross_moments: np.ndarray) -> object:
    """The real values of the last weight, from a lexicographic Gröbner basis."""
    v = sympy.symbols(f"v:{cross_moments.shape[1]}")
    basis = sympy.groebner([*(second_moments @ v - cross_moments) @ v], *v, order="grevlex").fglm("lex")
    return sympy.Poly(basis[-1], v[-1]).nroots(maxsteps=500)


def bare_products(risks: QuadraticRisks, phi: np.ndarray, w: np.ndarray, *, solve: bool) -> object:
    """The arithmetic of a penalty, with no checks and no care for singular matrices."""
    if solve:
        grams = phi[:, None] @ risks.second_moments @ phi[:, None].mT
        return np.square(w[:, None] - np.linalg.solve(grams, (risks.cross_moments @ phi.mT)[..., None])).sum(
            -2
        )
    return np.square(
        (np.tensordot(w @ phi, risks.second_moments, (1, 2)) - risks.cross_moments) @ phi.mT
    ).sum(-1)


def on_each(function: Callable[..., object], instances: list) -> Callable[[], object]:
    return lambda: [function(*instance) for instance in instances]


def races() -> Iterator[Race]:
    rng = np.random.default_rng(0)
    for points, d, m in [(1000, 2, 2), (10_000, 2, 2), (100_000, 2, 2), (1000, 20, 2), (1000, 2, 100)]:
        risks = QuadraticRisks(*integer_moments(rng, d, m), np.ones(m))
        arguments, size = (
            (risks, rng.normal(size=(points, d, d)), np.ones(d)),
            f"{points:,} Φ, d = {d}, m = {m}",
        )
        for penalty in (d_lin, d_dist):
            floor = partial(bare_products, *arguments, solve=penalty is d_dist)
            yield Race(penalty.__name__, size, partial(penalty, *arguments), "bare NumPy", floor, aim=0.5)
    for d, m in [(5, 10), (10, 20), (20, 80)]:
        instances = [planted(rng, d, m) for _ in range(12)]
        ours, rival = on_each(general_position, instances), on_each(scipy_witness, instances)
        yield Race(
            "general position: find a failure", f"12 × (d = {d}, m = {m})", ours, "SciPy restarts", rival
        )
    for d in (2, 3):
        moments = integer_moments(rng, d, 2 * d)
        ours, rival = partial(general_position, *moments), partial(sympy_proof, *moments)
        yield Race("general position: prove", f"d = {d}, m = {2 * d}", ours, "SymPy Gröbner", rival)
    yield within(
        10,
        "general position: prove",
        "d = 5, m = 10",
        partial(general_position, *integer_moments(rng, 5, 10)),
    )
    for d in (2, 3):
        moments = integer_moments(rng, d, d)
        ours, rival = partial(invariant_predictors, *moments), partial(sympy_solutions, *moments)
        yield Race("invariant predictors", f"d = m = {d}", ours, "SymPy Gröbner", rival)
    yield within(30, "causalinv verify", "all claims", python("-m", "causalinv", "verify"))
    with TemporaryDirectory() as folder:
        yield within(
            120, "causalinv figures", "all figures", python("-m", "causalinv", "figures", "-o", folder)
        )
