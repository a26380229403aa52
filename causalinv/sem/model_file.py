"""Models with their environments and target, from TOML files or by name."""

import os
import tomllib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from causalinv._support.errors import InputError, check_choice, quote, quote_all, unknown
from causalinv.core.moments import Moments
from causalinv.output.files import replacing
from causalinv.sem.environments import RowCounts, as_environments, population, sample
from causalinv.sem.equations.mechanism import blaming
from causalinv.sem.graphs import DAGITTY, read_dagitty
from causalinv.sem.limits import MAX_ENVIRONMENTS, MAX_FILE_LENGTH, MAX_MODEL_SIZE, check_limit
from causalinv.sem.model import SEM
from causalinv.sem.streams import RandomState
from causalinv.sem.writing import model_tables

if TYPE_CHECKING:
    import pandas as pd

EXAMPLES = ("example-2.1", "example-2.4", "chain", "xor", "slides", "kamath", "rosenfeld", "ahuja")
LOSSES = ("squared", "logistic")

_TOP_KEYS: dict[str, type] = {
    "target": str,
    "description": str,
    "loss": str,
    "reference": list,
    "hidden": list,
    "parameters": dict,
    "equations": dict,
    "environments": dict,
    "scramble": dict,
    "featurizer": dict,
}
_SCRAMBLE_KEYS: dict[str, type] = {"variables": list, "matrix": list, "names": list}
_FEATURIZER_KEYS: dict[str, type] = {"features": list, "parameters": list, "w": list}
_KIND_NAMES: dict[type, str] = {str: "text in quotes", list: "a list", dict: "a table"}
_INTERVENTIONS = {"do": SEM.do, "scale": SEM.scale, "shift": SEM.shift}


@dataclass(frozen=True)
class Featurizer:
    """A representation Φ for the theory checks to examine.

    Attributes
    ----------
    features
        An equation over the predictors for each coordinate of Φ.
    parameters
        The names in those equations that are free to vary.
    w
        The linear classifier on top. By default, all ones.
    """

    features: Sequence[str]
    parameters: Sequence[str] = ()
    w: Sequence[Any] | None = None


@dataclass(frozen=True)
class Model:
    """A structural equation model, the environments in which it is seen, and the variable to predict.

    Attributes
    ----------
    sem
        The model before any intervention.
    environments
        Intervened models by label.
    target
        The variable to predict, if there is one.
    description
        What the model is.
    featurizer
        A representation for the theory checks to examine, if there is one.
    loss
        The loss of the theory checks: "squared" or "logistic". By default, each that suits the target.
    reference
        The predictor that they compare IRM's with: the names of the variables that it uses, or a weight for
        each predictor. By default the causal one.
    """

    sem: SEM
    environments: Mapping[Any, SEM]
    target: str | None = None
    description: str = ""
    featurizer: Featurizer | None = None
    loss: str | None = None
    reference: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        if self.loss is not None:
            check_choice("loss", self.loss, LOSSES)
        object.__setattr__(self, "environments", as_environments(self.environments))
        if self.target in self.sem.hidden:
            raise InputError(f"The target {quote(self.target)} is hidden.")
        if self.target is not None and self.target not in self.sem.nodes:
            raise unknown("target", self.target, self.sem.observed)

    def sample(self, n: RowCounts, random_state: RandomState = None) -> "pd.DataFrame":
        """Draw `n` rows from each environment."""
        return sample(self.environments, n, random_state)

    def population(self) -> Moments:
        """The environments' exact moments."""
        return population(self.environments)

    def to_toml(self) -> str:
        """The text of a file that `load_model` reads back as this model, with the labels as text."""
        import tomli_w

        settings = {key: getattr(self, key) for key in ("description", "target", "loss", "reference")}
        featurizer = (
            {key: value for key, value in asdict(self.featurizer).items() if value} if self.featurizer else {}
        )
        tables = settings | model_tables(self.sem, self.environments) | {"featurizer": featurizer}
        return tomli_w.dumps({key: value for key, value in tables.items() if value})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, whole or not at all."""
        text = self.to_toml()
        with replacing(path) as scratch:
            scratch.write_text(text, encoding="utf-8")


def example(name: str) -> Model:
    """A model from the literature, such as "example-2.1". `causalinv.sem.EXAMPLES` names them all."""
    check_choice("example", name, EXAMPLES)
    return _from_toml(files(__package__).joinpath("examples", f"{name}.toml").read_text("utf-8"))


def load_model(source: str | os.PathLike[str]) -> Model:
    """Read a TOML model file or a dagitty graph. If there is no such file, take the example of that name."""
    path, shown = Path(source), quote(source, 200)
    try:
        if str(source) in EXAMPLES and not path.is_file():
            return example(str(source))
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_LENGTH + 1)
    except UnicodeDecodeError:
        raise InputError(f"{shown} is not UTF-8 text, as TOML must be. Save it with that encoding.") from None
    except FileNotFoundError:
        raise InputError(f"There is no model file {shown}. The examples are {quote_all(EXAMPLES)}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {shown}: {error.strerror}.") from None
    with blaming(shown):
        if len(text) > MAX_FILE_LENGTH:
            raise InputError(f"it has more than {MAX_FILE_LENGTH:,} characters, which is the limit.")
        return _from_dagitty(text) if DAGITTY.fullmatch(text) else _from_toml(text)


def _from_dagitty(text: str) -> Model:
    graph = read_dagitty(text)
    outcomes = [node for node, is_outcome in graph.nodes(data="outcome") if is_outcome]
    sem = SEM.from_graph(graph)
    description = "A linear model on a dagitty graph, with random weights where the graph gives no beta."
    return Model(sem, {"observational": sem}, outcomes[0] if len(outcomes) == 1 else None, description)


def _from_toml(text: str) -> Model:
    try:
        tables = tomllib.loads(text)
    except RecursionError:
        raise InputError("its lists or tables are nested too deeply.") from None
    except ValueError as error:
        raise InputError(
            f'it is not valid TOML: {error}. A line reads like Y = "X + Normal(0, 1)".'
        ) from None
    document = _checked_table(tables, _TOP_KEYS)
    if not document.get("equations"):
        raise InputError('it needs a table [equations], with lines like X = "Normal(0, 1)".')
    _refuse_misplaced_keys(document)
    base = SEM(document["equations"], document.get("parameters"), _names(document.get("hidden", [])))
    if "scramble" in document:
        with blaming("[scramble]"):
            base = _scrambled(base, _checked_table(document["scramble"], _SCRAMBLE_KEYS))
    changes = document.get("environments") or {"observational": {}}
    check_limit("it", len(changes), "environments", MAX_ENVIRONMENTS)
    check_limit("it", len(changes) * len(base.nodes), "environments × variables", MAX_MODEL_SIZE)
    environments: dict[Hashable, SEM] = {}
    for label, table in changes.items():
        with blaming(f"environment {quote(label)}"):
            environments[label] = _environment(base, table)
    with blaming("[featurizer]"):
        featurizer = _featurizer(document["featurizer"]) if "featurizer" in document else None
    target, loss, reference = map(document.get, ("target", "loss", "reference"))
    return Model(base, environments, target, document.get("description", ""), featurizer, loss, reference)


def _checked_table(table: dict[str, Any], kinds: Mapping[str, type]) -> dict[str, Any]:
    checked: dict[str, Any] = {}
    for written, value in table.items():
        key = written.casefold()
        check_choice("key", key, kinds)
        if key in checked:
            raise InputError(f"{quote(key)} is given twice.")
        checked[key] = [value] if kinds[key] is list and isinstance(value, str) else value
        if not isinstance(checked[key], kinds[key]):
            raise InputError(f"{quote(key)} must be {_KIND_NAMES[kinds[key]]}, not {quote(value)}.")
    return checked


def _refuse_misplaced_keys(document: dict[str, Any]) -> None:
    """TOML gives a line below a header to that table, where target = "Y" would pass for an equation."""
    variables = document["equations"]
    tables = [variables, document.get("parameters", {}), *document.get("environments", {}).values()]
    for table in (table for table in tables if isinstance(table, dict)):
        names_a_variable = isinstance(table.get("target"), str) and table["target"] in variables
        misplaced = [key for key in ("hidden", "reference") if isinstance(table.get(key), list)]
        misplaced += ["loss"] * (table.get("loss") in LOSSES and table["loss"] not in variables)
        for key in ["target"] * (names_a_variable and "target" not in document) + misplaced:
            raise InputError(f"the line '{key} = …' must come before the first [table].")


def _environment(base: SEM, table: Any) -> SEM:
    if not isinstance(table, dict):
        raise InputError("it must be a table, as in [environments.a].")
    parameters = {name: value for name, value in table.items() if name in base.parameters}
    variables = {name: value for name, value in table.items() if name not in parameters}
    for name in sorted(variables.keys() - base.nodes):
        if name.isdigit() and isinstance(variables[name], dict):
            raise InputError('a label with a dot needs quotes, as in [environments."dose 0.5"].')
        raise unknown("variable or parameter", name, [*base.nodes, *base.parameters])
    actions = {name: value for name, value in variables.items() if isinstance(value, dict)}
    model = base.intervene({name: variables[name] for name in variables if name not in actions}, parameters)
    for kind in (kind for action in actions.values() for kind in action):
        check_choice("intervention", kind, _INTERVENTIONS)
    if any("do" in action and len(action) > 1 for action in actions.values()):
        raise InputError("do cannot be combined with shift or scale.")
    for kind, intervene in _INTERVENTIONS.items():
        if amounts := {name: action[kind] for name, action in actions.items() if kind in action}:
            model = intervene(model, amounts)
    return model


def _scrambled(base: SEM, table: dict[str, Any]) -> SEM:
    if "matrix" not in table or "variables" not in table:
        raise InputError("it needs 'variables' and 'matrix'.")
    names = _names(table["names"]) if "names" in table else None
    return base.scramble(table["matrix"], _names(table["variables"]), names)


def _featurizer(table: dict[str, Any]) -> Featurizer:
    table = _checked_table(table, _FEATURIZER_KEYS)
    if not table.get("features"):
        raise InputError("it needs 'features'.")
    return Featurizer(_names(table["features"]), _names(table.get("parameters", [])), table.get("w"))


def _names(values: list[Any]) -> list[str]:
    if not all(isinstance(value, str) for value in values):
        raise InputError(f"{quote(values)} must list names in quotes.")
    return values
