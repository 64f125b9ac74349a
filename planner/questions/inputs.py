"""What a question takes, described once for the command line, REST and the Plan page."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_type_hints

import msgspec

from planner.engine.money import PriceList
from planner.engine.results import Options
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.typed import convert
from planner.sources.files import read_draft
from planner.sources.text import decode


class Flag(NamedTuple):
    """Put one in a parameter's `Annotated` type to spell it otherwise than --its-name on the command line."""

    spelling: str  # "-l --selector". Without a dash it is an argument
    metavar: str | None = None
    help: str = ""  # by default the parameter's description
    read: Callable[[str], Any] | None = None  # the parameter's value, or for a list or a map some of it
    sets: object = None  # makes it a switch that gives this value


class Offered(NamedTuple):
    """Put one in a parameter's `Annotated` type to have its field on the Plan page offer these."""

    what: Literal["pools", "nodes", "waiting", "groupings"]


class Input(NamedTuple):
    name: str
    type: msgspec.inspect.Type
    required: bool
    default: Any  # None where it is empty or required
    title: str
    description: str
    flags: tuple[Flag, ...]
    offered: str = ""


def read_labels(text: str) -> dict[str, str]:
    pairs = [pair.partition("=") for pair in text.split(",")]
    if not all(key and equals and not key.endswith("!") and "=" not in value for key, equals, value in pairs):
        raise InputError("write KEY=VALUE")
    return {key: value for key, _, value in pairs}


def _read_objects(path: str) -> list[Obj]:
    return [document.obj for document in read_draft([path])]


def read_document(path: str) -> Any:
    try:
        return msgspec.yaml.decode(decode(Path(path).read_bytes()))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", source=path) from None
    except (msgspec.DecodeError, RecursionError, ValueError) as error:
        raise InputError(f"is not YAML or JSON: {error}", source=path) from None


def _read_prices(path: str) -> PriceList:
    try:
        return convert(read_document(path), PriceList)
    except InputError as error:
        raise error.within(source=path) from None


SELECTOR = Flag("-l --selector", "KEY=VALUE", read=read_labels)

_OPTIONS = {
    "namespace": Flag("-n --namespace", "NAME", "The namespace of what names none, as for kubectl."),
    "base": Flag(
        "--base", "PATH", "What was applied before. What it has and the draft lacks is deleted.", _read_objects
    ),
    "strict": Flag("--strict", None, "Also say no if a preempted pod finds no other node, or a job is interrupted."),
    "explain": Flag("--explain", None, "Give every node's verdict and scores, for every pod."),
    "explain_pod": Flag("--explain-pod", "NAMESPACE/NAME", "The same for one pod."),
    "claims": Flag("", None, "Include the ResourceClaims, with the status that the scheduler would give them."),
    "gpu_totals": Flag("", None, "Include the GPUs that are held before and after, by model."),
    "all_or_nothing": Flag("--all-or-nothing", None, "Place a workload's pods together or not at all."),
    "within": Flag("--within", "LABEL", "Place each workload whole, in one value of a node label."),
    "topology_aware": Flag("--topology-aware", None, "Skip nodes whose kubelet would refuse the pod."),
    "no_retry": Flag("--no-retry", None, "Try each pod once, even if a later event could help it."),
    "no_scale_up": Flag("--no-scale-up", None, "Count today's nodes, although an autoscaler would add more."),
    "placement_only": Flag("--placement-only", None, "Judge a drafted Placement alone, without its workload."),
    "prices": Flag("--prices", "FILE", "A price list. On a server, the cluster's saved one by default.", _read_prices),
    "kube_version": Flag("--kube-version", "1.NN", "The release to behave like."),
    "now": Flag("--now", "RFC3339", "The time to assume. Default: the snapshot's."),
}
EVERY_OPTION = tuple(_OPTIONS)
PLACING = ("namespace", "all_or_nothing", "within", "topology_aware", "no_retry", "kube_version", "now")


def _fields(struct: type[msgspec.Struct]) -> tuple[msgspec.inspect.Field, ...]:
    described: Any = msgspec.inspect.type_info(struct)
    return described.fields


def option_inputs(names: tuple[str, ...]) -> list[Input]:
    types = {field.name: field.type for field in _fields(Options)}
    flags = {name: _OPTIONS[name] for name in names}
    return [
        Input(name, types[name], False, None, "", flag.help, (flag,) if flag.spelling else ())
        for name, flag in flags.items()
    ]


def _without_none(kind: msgspec.inspect.Type) -> msgspec.inspect.Type:
    """None stands for a parameter that is left out."""
    return kind.types[0] if isinstance(kind, msgspec.inspect.UnionType) else kind


def param_inputs(params: type[msgspec.Struct]) -> list[Input]:
    """Each parameter's type is `Annotated` with a `Meta` that has its description, and perhaps a title for forms."""
    hints = get_type_hints(params, include_extras=True)
    found = []
    for field in _fields(params):
        described: Any = field.type
        words = described.extra_json_schema
        marks = hints[field.name].__metadata__
        flags = tuple(each for each in marks if isinstance(each, Flag))
        found.append(
            Input(
                name=field.name,
                type=_without_none(described.type),
                required=field.required,
                default=None if field.default is msgspec.NODEFAULT else field.default,
                title=words.get("title") or field.name.replace("_", " ").capitalize(),
                description=words["description"],
                flags=flags or (Flag(f"--{field.name.replace('_', '-')}"),),
                offered=next((each.what for each in marks if isinstance(each, Offered)), ""),
            )
        )
    return found
