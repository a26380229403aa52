import io

import numpy as np
import pandas as pd
import pytest

import causalinv as ci


@pytest.mark.parametrize("has_rows", [True, False])
@pytest.mark.parametrize("count", [4, 40])
def test_the_figure_shows_each_environments_mean_residual(has_rows, count):
    rng, site = np.random.default_rng(0), np.repeat(np.arange(count), 100)
    x = rng.normal(size=len(site)) + 2 * (site % 2)
    y = 3 * x + (site == 2) + rng.normal(size=len(site))
    frame = pd.DataFrame({"$x^$": x, "y": y, "site": [f"$s_{{{e:02}$" for e in site]})
    icp = ci.ICP(test="classic")
    if has_rows:
        icp.fit(frame[["$x^$"]], frame["y"], environments=frame["site"])
    else:
        icp.fit_moments(ci.Moments.from_frame(frame, "site"), "y")
    figure = ci.residual_figure(icp.diagnose())
    expected = np.bincount(site, y - np.polyval(np.polyfit(x, y, 1), x)) / 100
    np.testing.assert_allclose(figure.axes[0].collections[-1].get_offsets()[:, 1], expected, atol=1e-9)
    # Drawing fails if the names are read as mathematics.
    figure.savefig(io.BytesIO(), dpi=30)
