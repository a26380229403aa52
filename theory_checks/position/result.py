"""The answer to whether some environments lie in linear general position."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from causalinv._support.arrays import Floats
from causalinv.output.summary import Section, Summarised, Summary

Verdict = Literal["holds", "holds numerically", "fails", "undecided"]


def environments_needed(dimension: int, degree: int) -> int:
    """The least m with m > d − r + d/r, as Assumption 3.7 asks of degree r in d dimensions."""
    return dimension - degree + dimension // degree + 1


class Decision(NamedTuple):
    """What one method established about the rank condition."""

    verdict: Verdict
    method: str
    witness: Floats | None = None
    exact_witness: tuple[Fraction, ...] | None = None
    margin: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class GeneralPosition(Summarised):
    """Whether environments lie in linear general position of some degree r.

    Row e of G(x) is Σ_e x − b_e. The margin is the infimum over x ≠ 0 of σ_{d−r+1}(G(x))/|x|.

    Attributes
    ----------
    dimension, degree, environments
        d, r and the number of environments m.
    rank_condition
        Whether rank G(x) > d − r for every real x ≠ 0: "holds" (proved), "holds numerically" (not
        proved, but a search of measured power found no witness), "fails" or "undecided".
    method
        How that was established.
    witness
        An x ≠ 0 with rank G(x) ≤ d − r, if the rank condition fails.
    exact_witness
        The same x as fractions, if it was confirmed in exact arithmetic.
    margin
        A lower bound on the margin, where the proof gives one.
    smallest_margin_seen
        The least value that the search met, which is an upper bound on the margin.
    starts
        From how many random points the search descended.
    planted, planted_found
        The search's power: how many failures were planted in this instance by moving its b_e, and how many
        of them it found with at most half as many starts. Both are 0 if it did not come to that.
    """

    dimension: int
    degree: int
    environments: int
    rank_condition: Verdict
    method: str
    witness: Floats | None
    exact_witness: tuple[Fraction, ...] | None
    margin: float | None
    smallest_margin_seen: float
    starts: int
    planted: int
    planted_found: int

    @property
    def environments_needed(self) -> int:
        """The least m with m > d − r + d/r."""
        return environments_needed(self.dimension, self.degree)

    @property
    def enough_environments(self) -> bool:
        """Whether m > d − r + d/r."""
        return self.environments >= self.environments_needed

    @property
    def verdict(self) -> Verdict:
        """The whole assumption, which is `rank_condition` unless the count fails."""
        return self.rank_condition if self.enough_environments else "fails"

    def summary(self) -> Summary:
        """The verdict and its grounds, in words."""
        floor = self.dimension - self.degree
        blocks = [
            f"Count: this degree needs {self.environments_needed} environments, and has {self.environments}.",
            f"Rank condition (rank G(x) > {floor} for every x ≠ 0): {self.rank_condition}. {self.method}",
        ]
        if self.witness is not None:
            entries = ", ".join(map(str, self.exact_witness or self.witness.tolist()))
            blocks.append(f"Witness: the vectors Σx − b have rank at most {floor} at x = ({entries}).")
        elif self.margin is not None:
            blocks.append(f"The margin lies between {self.margin:.3g} and {self.smallest_margin_seen:.3g}.")
        else:
            blocks.append(f"The margin is at most {self.smallest_margin_seen:.3g}, the smallest seen.")
        return Summary([Section(f"Linear general position of degree {self.degree}: {self.verdict}", blocks)])

    def to_dict(self) -> dict[str, Any]:
        """Every attribute by name, for JSON."""
        derived = ("verdict", "enough_environments", "environments_needed")
        return {name: getattr(self, name) for name in (*derived, *vars(self))}
