"""Train where a marker tracks the outcome, then test where it no longer does.

The marker is an effect of the outcome. It is the best predictor in training, and the worst once it changes.
"""

import causalinv as ci

clinic = ci.SEM(
    {"dose": "Normal(0, 1)", "outcome": "dose + Normal(0, 1)", "marker": "gain * outcome + Normal(0, 1)"},
    parameters={"gain": 1},
)
training = {
    "north": clinic,
    "south": clinic.with_parameters(gain=2).shift(dose=1),
    "west": clinic.with_parameters(gain=1.5).scale(dose=2),
}
unseen = {gain: clinic.with_parameters(gain=gain) for gain in range(-4, 7)}

comparison = ci.compare_on_model(training, unseen, "outcome", n=2000, random_state=0)
print(comparison)
print(f"\nLowest worst risk: {comparison.worst_risks.idxmin()}. The causal predictor's is 1.")
ci.plot_risk_against_strength(comparison, "gain of the marker").savefig("unseen_intervention.png")
