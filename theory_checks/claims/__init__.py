"""The thesis's checkable claims. Each has a module named after its id, whose `check` is the `Claim`."""

import re
from collections.abc import Iterable
from importlib import import_module

from causalinv._support.errors import check_choice
from theory_checks.claims.claim import Claim
from theory_checks.claims.page import Catalogue

# The ids by the folder that holds their modules, each in the order of the thesis.
_TOPICS = {
    "alternatives": (
        "example-2.1",
        "proposition-2.1",
        "kl-robustness",
        "example-2.4",
        "domain-adaptation",
        "conditional-adaptation",
        "adaptation-bound",
        "meta-learning-bound",
    ),
    "objective": (
        "observation-3.1",
        "regressions-3.1",
        "theorem-3.2",
        "d-dist",
        "d-lin",
        "penalty-limit",
        "theorem-3.3",
        "solution-dimension",
        "minibatch-penalty",
        "stable-correlation",
    ),
    "generalisation": (
        "minimax",
        "theorem-3.8",
        "theorem-3.9",
        "overparameterized",
        "quadratic-target",
        "theorem-a.1",
        "theorem-a.2",
        "theorem-a.4",
    ),
    "applications": ("discriminator", "fairness"),
}
_TOPIC_OF = {claim_id: topic for topic, claim_ids in _TOPICS.items() for claim_id in claim_ids}
CLAIM_IDS = tuple(_TOPIC_OF)


def load_claim(claim_id: str) -> Claim:
    """The claim with one of `CLAIM_IDS`."""
    check_choice("claim", claim_id, CLAIM_IDS)
    return import_module(f"{__name__}.{_TOPIC_OF[claim_id]}.{re.sub(r'[-.]', '_', claim_id)}").check


def verify_claims(claim_ids: Iterable[str] = CLAIM_IDS) -> Catalogue:
    """Run the checks of these claims, by default all of them."""
    wanted = [claim_ids] if isinstance(claim_ids, str) else claim_ids
    return Catalogue(claim() for claim in [*map(load_claim, dict.fromkeys(wanted))])
