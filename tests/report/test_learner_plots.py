from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import causalinv as ci

SEM = ci.example("example-2.1").sem
TRAINING = {beta: SEM.with_parameters(beta=beta) for beta in (10, 20)}


def test_risks_are_drawn_in_order_of_strength():
    unseen = {beta: SEM.with_parameters(beta=beta) for beta in (30, -5, 10)}
    comparison = ci.compare_on_model(TRAINING, unseen, "Y", ["erm", "robust"])
    line = ci.plot_risk_against_strength(comparison).axes[0].lines[1]
    assert line.get_xydata() == pytest.approx(comparison.risks["robust"].reset_index().to_numpy())
    worst = ci.plot_comparison(comparison).axes[0].collections[-1].get_offsets()
    assert worst[:, 0].tolist() == comparison.worst_risks.tolist()


def test_strengths_must_be_numbers():
    with pytest.raises(ci.InputError, match="strengths"):
        ci.plot_risk_against_strength(ci.compare_on_model(TRAINING, {"far": SEM}, "Y", "erm"))


def test_a_path_may_run_from_zero_to_infinity_under_any_names():
    path = pd.DataFrame(
        {r"$\bad{$": [1, 2, 3, 9], "_hidden": [0, 0, 1, 1]}, pd.Index([0, 0.1, 100, np.inf], name="gamma")
    )
    figure = ci.plot_coefficient_path(path)
    figure.savefig(BytesIO(), dpi=30)
    assert len(figure.legends[0].texts) == 2
    assert figure.axes[0].get_ylim()[1] > 9
