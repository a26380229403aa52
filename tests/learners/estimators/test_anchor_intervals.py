import numpy as np
import pandas as pd
import pytest
from statsmodels.api import OLS, add_constant

import causalinv as ci


def draw(rng, rows=600):
    sites, anchor, hidden = np.arange(rows) % 3, rng.normal(size=rows), rng.normal(size=rows)
    x = rng.normal(size=(rows, 2)) + hidden[:, None] + np.column_stack([anchor, sites + 0.5 * anchor])
    y = x @ [1, -1] + hidden + 0.7 * anchor + 0.5 * (sites == 1) + rng.normal(size=rows)
    return pd.DataFrame({"a": anchor, "u": x[:, 0], "v": x[:, 1], "y": y, "site": sites})


@pytest.mark.parametrize("gamma", [0, 5, np.inf])
def test_standard_errors_match_the_spread_of_repeated_fits(gamma):
    rng, model = np.random.default_rng(0), ci.AnchorRegression(gamma)
    fits = []
    for _ in range(120):
        frame = draw(rng)
        model.fit(frame[["u", "v"]], frame["y"], environments=frame["site"], anchors=frame["a"])
        fits.append([model.coef_, model.stderr_])
    coefs, errors = np.array(fits).swapaxes(0, 1)
    assert errors.mean(axis=0) == pytest.approx(coefs.std(axis=0), rel=0.15)
    gaussian = model.fit_moments(ci.Moments.from_frame(frame, "site"), "y", anchors="a")
    assert gaussian.stderr_ == pytest.approx(errors.mean(axis=0), rel=0.2)


def test_at_one_they_are_whites_and_without_enough_anchors_infinite():
    frame = draw(np.random.default_rng(1))
    X, y = frame[["u", "v"]], frame["y"]
    white = OLS(y, add_constant(X)).fit(cov_type="HC0").conf_int().to_numpy()[1:]
    assert ci.AnchorRegression(1).fit(X, y, anchors=frame["a"]).conf_int_.to_numpy() == pytest.approx(white)
    assert np.isinf(ci.AnchorRegression(np.inf).fit(X, y, anchors=frame["a"]).stderr_).all()
