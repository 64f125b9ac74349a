"""CEL's functions, one module for each family. A function is declared once, for the checker and the evaluator."""

from collections.abc import Callable
from typing import Any

from planner.kube.cel.errors import CelRuntimeError
from planner.kube.cel.types import parse_type, parse_types


def _built_in(*args: Any) -> Any:
    raise NotImplementedError("the evaluator runs this function itself, as it does not evaluate every argument")


class Function:
    """One overload. The signature is "(int, int) -> int", or "string.(int) -> string" for a method."""

    def __init__(self, name: str, signature: str, run: Callable[..., Any] = _built_in) -> None:
        params, result = signature.split(" -> ")
        receiver, dot, rest = params[:-1].partition(".(")
        self.name = name
        self.run = run
        self.is_method = bool(dot)
        self.params = parse_types(f"{receiver}, {rest}" if dot else params[1:-1])
        self.result = parse_type(result)


def succeeds(parse: Callable[..., Any]) -> Callable[..., bool]:
    """isQuantity from quantity, isIP from ip, and so on."""

    def test(*args: Any) -> bool:
        try:
            parse(*args)
        except CelRuntimeError:
            return False
        return True

    return test
