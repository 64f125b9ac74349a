"""A question's inputs as command-line options, and the options' values as inputs again."""

from typing import Any

import click
from msgspec import inspect

from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.questions.inputs import Flag, Input


def parameters(inputs: list[Input]) -> list[click.Parameter]:
    return [_parameter(each, flag, _key(each, flag)) for each in inputs for flag in each.flags]


def values(inputs: list[Input], given: dict[str, Any]) -> Obj:
    """Only those that were given."""
    found: Obj = {}
    for each in inputs:
        parts = [part for flag in each.flags for part in _parts(each, flag, given[_key(each, flag)])]
        if not parts:
            if each.required:
                raise click.UsageError(f"give {' or '.join(f'{flag.spelling} {flag.metavar}' for flag in each.flags)}")
        elif isinstance(each.type, inspect.ListType):
            found[each.name] = [item for part in parts for item in part]
        elif isinstance(each.type, inspect.DictType):
            found[each.name] = {key: value for part in parts for key, value in part.items()}
        else:
            found[each.name] = parts[-1]
    return found


def _key(each: Input, flag: Flag) -> str:
    return f"{each.name}_{each.flags.index(flag)}"


def _repeats(each: Input) -> bool:
    return isinstance(each.type, inspect.ListType | inspect.DictType)


def _parameter(each: Input, flag: Flag, key: str) -> click.Parameter:
    if not flag.spelling.startswith("-"):
        return click.Argument([key], metavar=flag.spelling, required=each.required)
    spellings = [*flag.spelling.split(), key]
    words = flag.help or each.description
    if flag.sets is not None or isinstance(each.type, inspect.BoolType):
        return click.Option(spellings, is_flag=True, help=words)
    if _repeats(each):
        words += " Repeats."
    elif each.default:
        words += f" Default: {each.default}."
    kind = None if flag.read else _click_type(each.type)
    return click.Option(spellings, type=kind, metavar=flag.metavar, multiple=_repeats(each), help=words)


def _click_type(kind: inspect.Type) -> click.ParamType:
    match kind:
        case inspect.IntType():
            return click.IntRange(kind.ge, kind.le)
        case inspect.FloatType():
            return click.FLOAT
        case inspect.LiteralType():
            return click.Choice(kind.values)
    return click.STRING


def _parts(each: Input, flag: Flag, given: Any) -> list[Any]:
    """What each use of one flag adds to its input."""
    if given is None or given is False:
        return []
    if flag.sets is not None:
        return [flag.sets]
    uses = given if _repeats(each) else [given]
    if flag.read is None:
        return [[use] if _repeats(each) else use for use in uses]
    try:
        return [flag.read(use) for use in uses]
    except InputError as error:
        if error.source:
            raise
        raise click.BadParameter(str(error), param_hint=flag.spelling.split()[-1]) from None
