"""An environment is a set of variables and functions; it compiles expressions into programs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from planner.kube.cel import budget, evaluator
from planner.kube.cel.checker import Checker, Declarations
from planner.kube.cel.errors import CelRuntimeError, CelUnsupported
from planner.kube.cel.library import Function, formats, lists, network, optionals, quantities, regex, standard, strings
from planner.kube.cel.library import times as time_library
from planner.kube.cel.literals import check_literals
from planner.kube.cel.parser import parse
from planner.kube.cel.tree import Node
from planner.kube.cel.types import TooComplex, parse_type
from planner.kube.versions import Version

__all__ = ["LIBRARIES", "CelProgram", "Environment", "Function"]

# Each library, with the release that added it. Those without functions switch on a rule of the checker.
LIBRARIES: dict[str, tuple[Version, list[Function]]] = {
    "standard": ((1, 0), standard.FUNCTIONS + time_library.FUNCTIONS + regex.STANDARD),
    "bindings": ((1, 0), []),
    "literal-checks": ((1, 0), []),
    "lists": ((1, 0), lists.FUNCTIONS),
    "regex": ((1, 0), regex.FUNCTIONS),
    "urls": ((1, 0), network.URLS),
    "semver": ((1, 0), quantities.SEMVER),
    "mixed-comparisons": ((1, 28), standard.MIXED_COMPARISONS),
    "optional": ((1, 28), optionals.FUNCTIONS),
    "quantity": ((1, 28), quantities.QUANTITY),
    "strings": ((1, 29), strings.FUNCTIONS),
    "sets": ((1, 29), lists.SETS),
    "ip": ((1, 30), network.ADDRESSES),
    "format": ((1, 31), formats.FUNCTIONS),
    "two-variable": ((1, 32), standard.MAP_BUILDING),
    "optional-lists": ((1, 32), optionals.OF_LISTS),
    "semver-normalize": ((1, 33), quantities.NORMALIZED_SEMVER),
    "list-extensions": ((1, 34), lists.EXTENSIONS),
}


class CelProgram:
    def __init__(self, tree: Node) -> None:
        self.tree = tree
        self.result_type = str(tree.type)
        self._run = evaluator.build(tree, {})

    def evaluate(self, variables: Mapping[str, Any]) -> Any:
        budget.reset()
        try:
            return self._run(dict(variables))
        except (budget.CelOverBudget, RecursionError):
            raise CelRuntimeError("operation cancelled: actual cost limit exceeded") from None


class Environment:
    """The libraries of a Kubernetes release, less those named in `without`, plus variables and functions.

    Types are written as CEL writes them: "map(string, dyn)". `objects` gives the fields of named types.
    """

    def __init__(
        self,
        version: Version,
        variables: Mapping[str, str],
        functions: Iterable[Function] = (),
        objects: Mapping[str, Mapping[str, str]] | None = None,
        without: Iterable[str] = (),
    ) -> None:
        libraries = [name for name, (since, _) in LIBRARIES.items() if since <= version and name not in without]
        by_name = defaultdict(list)
        for function in (*(function for name in libraries for function in LIBRARIES[name][1]), *functions):
            by_name[function.name].append(function)
        self._declared = Declarations(
            {name: parse_type(text) for name, text in variables.items()},
            {owner: {name: parse_type(text) for name, text in own.items()} for owner, own in (objects or {}).items()},
            dict(by_name),
            frozenset(libraries),
        )

    def compile(self, source: str) -> CelProgram:
        try:
            tree = Checker(source, self._declared).run(parse(source))
            if "literal-checks" in self._declared.libraries:
                check_literals(source, tree)
            return CelProgram(tree)
        except (TooComplex, RecursionError, budget.CelOverBudget):
            raise CelUnsupported("the expression is too complex to check") from None
