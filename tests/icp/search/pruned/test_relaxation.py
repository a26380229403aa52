from itertools import product

import numpy as np
import pytest

from causalinv.icp.search.pruned.relaxation import Pairs, refute

SIDES = 6
CORNERS = np.array([(*corner, 1) for corner in product((0, 1), repeat=SIDES)], dtype=float)
MIDDLE = CORNERS.mean(axis=0) / np.linalg.norm(CORNERS.mean(axis=0))


def cube(runs=SIDES):
    """x·(x − 1) = 0 for each coordinate x of the vector (x, 1)."""
    return Pairs(np.eye(SIDES + 1)[:-1], np.column_stack([np.eye(SIDES), -np.ones(SIDES)]), runs)


def at_most(slopes, limit):
    """slopes'x ≤ limit, as a form."""
    half = np.outer(np.append(slopes, -limit), np.eye(SIDES + 1)[-1])
    return half + half.T


def is_refuted(forms, pairs):
    return refute(forms, pairs, MIDDLE, 0)[0] is None


@pytest.mark.parametrize("seed", range(5))
def test_a_linear_condition_is_refuted_just_past_the_best_corner(seed):
    slopes = np.random.default_rng(seed).normal(size=SIDES)
    least = (CORNERS[:, :-1] @ slopes).min()
    assert is_refuted(at_most(slopes, least - 0.01)[None], cube())
    assert not is_refuted(at_most(slopes, least + 1e-9)[None], cube())


def test_pairs_in_one_run_give_the_sphere_through_the_corners():
    slopes = np.eye(SIDES)[0]
    least = (1 - np.sqrt(SIDES)) / 2
    assert is_refuted(at_most(slopes, least - 0.01)[None], cube(runs=1))
    assert not is_refuted(at_most(slopes, least + 0.01)[None], cube(runs=1))


def test_conditions_that_each_can_hold_are_refuted_together():
    forms = np.array([at_most(np.ones(SIDES), 2), at_most(-np.eye(SIDES)[:3].sum(axis=0), -2.5)])
    assert not any(is_refuted(form[None], cube()) for form in forms)
    assert is_refuted(forms, cube())


def test_conditions_that_a_corner_meets_are_never_refuted():
    rng = np.random.default_rng(0)
    for corner in rng.choice(CORNERS, 40):
        forms = rng.normal(size=(4, SIDES + 1, SIDES + 1))
        forms += forms.mT
        forms[:, -1, -1] -= forms @ corner @ corner + 1e-9
        assert not is_refuted(forms, cube())
