"""Turns a checked tree into nested Python functions."""

from collections.abc import Callable, Mapping
from typing import Any

from planner.kube.cel import values
from planner.kube.cel.budget import spend
from planner.kube.cel.errors import CelRuntimeError
from planner.kube.cel.tree import Bind, Call, Constant, ListLiteral, Loop, MapLiteral, Name, Node, Select
from planner.kube.cel.values import ABSENT, NO_OVERLOAD, NONE, Optional, type_name

# Variables by name, and locals by a key of their own. A local may hold an error, which is raised when it is read.
Frame = dict[Any, Any]
Step = Callable[[Frame], Any]
Scope = Mapping[str, object]

_UNNAMED_IN_ERRORS = ("@in", "!_", "-_", "contains", "startsWith", "endsWith", "matches")


def build(node: Node, scope: Scope) -> Step:
    match node:
        case Constant(value=value):
            return lambda frame: value
        case Name():
            return _variable(scope.get(node.name, node.name))
        case Select():
            return _select(build(node.operand, scope), node.field, node.is_test)
        case Call():
            return _call(node, [build(arg, scope) for arg in node.args])
        case ListLiteral():
            return _list([build(item, scope) for item in node.items], node.optional)
        case MapLiteral():
            return _map(node, scope)
        case Bind():
            return _bind(node, scope)
    assert isinstance(node, Loop)
    return _loop(node, scope)


def _attempt(step: Step, frame: Frame) -> Any:
    try:
        return step(frame)
    except CelRuntimeError as error:
        return error


def _variable(key: object) -> Step:
    def read(frame: Frame) -> Any:
        value = frame[key]
        if type(value) is CelRuntimeError:
            raise value.with_traceback(None)
        return value

    return read


def _select(operand: Step, field: str, is_test: bool) -> Step:
    if is_test:
        return lambda frame: values.find_optional(operand(frame), field) is not NONE
    return lambda frame: values.index(operand(frame), field)


def _present(value: Any, is_optional: bool) -> Any:
    if is_optional and type(value) is not Optional:
        raise CelRuntimeError(f"cannot initialize optional entry from non-optional {type_name(value)}")
    return value.value if is_optional else value


def _list(items: list[Step], optional: list[bool]) -> Step:
    def create(frame: Frame) -> list[Any]:
        spend(len(items) / 10)
        found = (_present(item(frame), is_optional) for item, is_optional in zip(items, optional, strict=True))
        return [value for value in found if value is not ABSENT]

    return create


def _map(node: MapLiteral, scope: Scope) -> Step:
    entries = [
        (build(k, scope), build(v, scope), o) for k, v, o in zip(node.keys, node.values, node.optional, strict=True)
    ]

    def create(frame: Frame) -> dict[Any, Any]:
        spend(len(entries))
        result: dict[Any, Any] = {}
        for key, value, is_optional in entries:
            name = key(frame)
            found = _present(value(frame), is_optional)
            if found is not ABSENT:
                values.insert(result, name, found)
        return result

    return create


def _bind(node: Bind, scope: Scope) -> Step:
    value = build(node.value, scope)
    body = build(node.body, {**scope, node.name: node})

    def run(frame: Frame) -> Any:
        frame[node] = _attempt(value, frame)
        return body(frame)

    return run


def _loop(node: Loop, scope: Scope) -> Step:
    total, first, second = object(), object(), object()
    outer = {**scope, node.accumulator: total}
    inner = outer | dict(zip(node.variables, (first, second), strict=False))
    over = build(node.over, scope)
    start = build(node.start, scope)
    result = build(node.result, outer)
    condition, step = build(node.condition, inner), build(node.step, inner)
    # Look-ups and logic are not charged one by one, so a long body makes each turn dearer.
    turn = 1 + sum(1 for _ in node.step.walk()) / 20

    def run(frame: Frame) -> Any:
        items = over(frame)
        if isinstance(items, dict):
            pairs: Any = items.items()
        elif type(items) in values.LISTS:
            pairs = enumerate(items) if len(node.variables) == 2 else zip(items, items, strict=True)
        else:
            raise CelRuntimeError(f"got '{type_name(items)}', expected iterable type")
        frame[total] = start(frame)
        for pair in pairs:
            frame[first], frame[second] = pair
            if condition(frame) is False:
                break
            spend(turn)
            frame[total] = _attempt(step, frame)
        return result(frame)

    return run


def _call(node: Call, args: list[Step]) -> Step:
    match node.function:
        case "_&&_" | "_||_":
            return _logic(args, decisive=node.function == "_||_")
        case "_?_:_":
            return _conditional(*args)
        case "@not_strictly_false":
            return lambda frame: _attempt(args[0], frame) is not False
        case "or" | "orValue":
            return _fallback(args[0], args[1], unwrap=node.function == "orValue")
        case "_[_]":
            return lambda frame: values.index(args[0](frame), args[1](frame))
        case "_[?_]" | "_?._":
            return lambda frame: values.find_optional(args[0](frame), args[1](frame))
        case "_+_" if isinstance(node.args[0], Name) and node.args[0].name == "@result" and node.type.name == "list":
            # Nothing else can see a loop's accumulator, so it grows in place.
            return lambda frame: args[0](frame).__iadd__(args[1](frame))
    return _dispatch(node, args)


def _logic(args: list[Step], decisive: bool) -> Step:
    def run(frame: Frame) -> bool:
        failure = None
        for arg in args:
            value = _attempt(arg, frame)
            if value is decisive:
                return decisive
            if type(value) is not bool and failure is None:
                failure = value if type(value) is CelRuntimeError else CelRuntimeError(NO_OVERLOAD)
        if failure is not None:
            raise failure.with_traceback(None)
        return not decisive

    return run


def _conditional(test: Step, then: Step, otherwise: Step) -> Step:
    def run(frame: Frame) -> Any:
        chosen = test(frame)
        if type(chosen) is not bool:
            raise CelRuntimeError(NO_OVERLOAD)
        return then(frame) if chosen else otherwise(frame)

    return run


def _fallback(first: Step, second: Step, unwrap: bool) -> Step:
    def run(frame: Frame) -> Any:
        value = first(frame)
        if type(value) is not Optional:
            raise CelRuntimeError(NO_OVERLOAD)
        if value is NONE:
            return second(frame)
        return value.value if unwrap else value

    return run


def _dispatch(node: Call, args: list[Step]) -> Step:
    chosen: dict[tuple[type, ...], Callable[..., Any]] = {}

    def run(frame: Frame) -> Any:
        given = [arg(frame) for arg in args]
        spend(0.5)
        classes = tuple(map(type, given))
        if classes not in chosen:
            chosen[classes] = _choose(node, [type_name(value) for value in given])
        return chosen[classes](*given)

    return run


def _choose(node: Call, types: list[str]) -> Callable[..., Any]:
    for function in node.overloads:
        if all(param.is_open or param.name == name for param, name in zip(function.params, types, strict=True)):
            return function.run
    if node.function in _UNNAMED_IN_ERRORS:
        raise CelRuntimeError(NO_OVERLOAD)
    if node.function.startswith("_"):
        has_operators = not types[0].startswith(("kubernetes.", "net."))
        raise CelRuntimeError(NO_OVERLOAD if has_operators else f"{NO_OVERLOAD}: {node.function}")
    raise CelRuntimeError(f"{NO_OVERLOAD}: {node.function}({', '.join(types)})")
