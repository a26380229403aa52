"""Plan a study: add experiments one at a time, and see when the causal predictor is identified.

The model's exact moments stand for unlimited data, so no answer here is down to chance.
"""

import causalinv as ci

field = ci.SEM(
    {
        "rain": "Normal(0, 1)",
        "fertiliser": "0.5 * rain + Normal(0, 1)",
        "crop": "rain + 2 * fertiliser + Normal(0, 1)",
        "pests": "crop + Normal(0, 1)",
        "price": "-0.5 * crop + rain + Normal(0, 1)",
    }
)
experiments = {
    "as it is": field,
    "sprayed": field.replace(pests="0.2 * crop + Normal(0, 1)"),
    "subsidised": field.scale(price=3),
    "fertilised": field.shift(fertiliser=2),
    "irrigated": field.shift(rain=2),
}
assert all(field.validity(experiment, "crop") for experiment in experiments.values())

needed = {}
for count in range(2, len(experiments) + 1):
    labels = list(experiments)[:count]
    moments = ci.population({label: experiments[label] for label in labels})
    icp, irm = ci.ICP().fit_moments(moments, "crop"), ci.IRM().fit_moments(moments, "crop")
    print(f"With {labels[-1]!r}: ICP names {icp.causes_}; IRM's weights are {irm.coef_.round(3) + 0}")
    if set(icp.causes_) == set(field.parents("crop")):
        needed.setdefault("ICP", count)
    if irm.identified_ and abs(irm.coef_ - [1, 2, 0, 0]).max() < 1e-3:
        needed.setdefault("IRM", count)

for method, count in needed.items():
    print(f"{method} needs {count} of these environments.")
