"""The exact joint distribution of a model whose noises have finitely many values."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction

from causalinv._support.errors import InputError, quote
from causalinv.sem.equations.expressions import Constant, Expression, Noise, Number, Outcomes, PythonCall
from causalinv.sem.equations.functions import as_exact, as_rational
from causalinv.sem.equations.mechanism import blaming, equation_of
from causalinv.sem.equations.printing import to_text
from causalinv.sem.equations.simplify import Simplifier
from causalinv.sem.limits import MAX_OUTCOMES
from causalinv.sem.structure import Equations

Joint = dict[tuple[Number, ...], Fraction]
Watch = Callable[[], None]


def carry_on() -> None:
    pass


def joint_distribution(
    model: Equations, nodes: Sequence[str] | None = None, *, watch: Watch = carry_on
) -> Joint:
    """The probability of each possible row of the observed variables, or of `nodes`, as a fraction.

    Rows are sorted, and those of probability zero are left out. An irrational value, such as
    ``sigmoid(1)``, is rounded to a float's precision. `watch` is called at every step, and may raise
    to stop the work.
    """
    model.require_numbers()
    wanted = model.observed if nodes is None else tuple(nodes)
    order = _ancestry(model, wanted)
    last_use = {parent: step for step, node in enumerate(order) for parent in (node, *model.parents(node))}
    held: tuple[str, ...] = ()
    joint: Joint = {(): Fraction(1)}
    for step, node in enumerate(order):
        with blaming(equation_of(node)):
            joint = _extend(joint, held, model.mechanism(node).simplified, watch)
        # Summing a variable out once nothing needs it keeps a long hidden chain small.
        needed = tuple(name for name in (*held, node) if name in wanted or last_use[name] > step)
        joint, held = _marginal(joint, (*held, node), needed), needed
    return dict(sorted(_marginal(joint, held, wanted).items()))


def outcomes_of(expression: Expression, values: Mapping[str, Number], watch: Watch = carry_on) -> Outcomes:
    """The law of a simplified expression, given the values of the variables in it."""
    given = Simplifier({name: Constant(value) for name, value in values.items()})(expression)
    law: Outcomes = {}
    pending = {given: Fraction(1)}
    # Fix one draw at a time. Equal remainders merge, so a sum of k coins costs k², not 2^k.
    while pending:
        _check_size(len(pending) + len(law))
        remaining: dict[Expression, Fraction] = defaultdict(Fraction)
        for partial, mass in pending.items():
            watch()
            if isinstance(partial, Constant):
                value = as_rational(partial.value)
                law[value] = law.get(value, 0) + mass
            else:
                for successor, chance in _fix_one_draw(partial):
                    remaining[successor] += mass * chance
                    _check_size(len(remaining))
        pending = remaining
    return law


def _fix_one_draw(expression: Expression) -> Iterator[tuple[Expression, Fraction]]:
    if any(isinstance(node, PythonCall) for node in expression.walk()):
        raise InputError("the exact distribution of a callable is not known. Write the equation as text.")
    draws = (node for node in expression.walk() if isinstance(node, Noise))
    noise = next(draw for draw in draws if draw.is_constant_call())
    law = noise.family.outcomes(*map(as_exact, noise.constants()))
    if law is None:
        raise InputError(
            f"the model is not discrete, since {quote(to_text(noise))} has infinitely many values."
        )

    def fix(node: Expression, value: Number) -> Expression:
        return Constant(value) if node == noise else node.map(lambda child: fix(child, value))

    return ((Simplifier()(fix(expression, value)), chance) for value, chance in law.items() if chance)


def _extend(joint: Joint, held: tuple[str, ...], equation: Expression, watch: Watch) -> Joint:
    parents = equation.names()
    places = [held.index(parent) for parent in parents]
    laws: dict[tuple[Number, ...], Outcomes] = {}
    extended: Joint = {}
    for row, mass in joint.items():
        watch()
        given = tuple(row[place] for place in places)
        if given not in laws:
            laws[given] = outcomes_of(equation, dict(zip(parents, given, strict=True)), watch)
        extended |= {(*row, value): mass * chance for value, chance in laws[given].items()}
        _check_size(len(extended))
    return extended


def _marginal(joint: Joint, held: tuple[str, ...], kept: Sequence[str]) -> Joint:
    if held == kept:
        return joint
    places = [held.index(name) for name in kept]
    marginal: Joint = defaultdict(Fraction)
    for row, mass in joint.items():
        marginal[tuple(row[place] for place in places)] += mass
    return dict(marginal)


def _ancestry(model: Equations, nodes: Sequence[str]) -> list[str]:
    """`nodes` and their ancestors, in causal order."""
    needed = {name for node in nodes for name in (node, *model.parents(node))}
    for node in reversed(model.order):
        if node in needed:
            needed.update(model.parents(node))
    return [node for node in model.order if node in needed]


def _check_size(outcomes: int) -> None:
    if outcomes > MAX_OUTCOMES:
        raise InputError(
            f"the joint distribution has more than {MAX_OUTCOMES:,} outcomes, which is the limit."
        )
