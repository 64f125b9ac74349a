"""How a kind's record describes its fields, and the shapes that many kinds share.

A dict is an object's fields, and a list of one is a list. A shape does two jobs: `structure` checks types against it,
and `scrub` drops every field that it does not name. ANY keeps a value whole and unchecked.
"""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from planner.kube.annotations import kept_annotations

ANY = "any"
INT_OR_TEXT = "int or text"
QUANTITY = "quantity"
TIME = "time"
# As a key, it keeps the fields that are not named: for parts that hold no secret, and whose new fields we must notice.
OTHERS = "..."
# As a key, it marks a part that pods are made from. Scrubbing leaves there a digest of what it dropped.
DIGESTED = "#"
EACH = "*"
OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")

Shape = dict[str, Any]


class MapOf(msgspec.Struct, frozen=True):
    shape: Any


class OneOf(msgspec.Struct, frozen=True):
    words: tuple[str, ...]


class Required(msgspec.Struct, frozen=True):
    shape: Any


class Narrowed(msgspec.Struct, frozen=True):
    """For a part whose values decide what is kept. `narrow` runs first, and what it gives is scrubbed by `shape`."""

    shape: Any
    narrow: Callable[[Any], Any]


class FromDraft(msgspec.Struct, frozen=True):
    """For a part that is opaque to us, and that a download gives back. It is kept of a draft, never of a cluster."""

    shape: Any


def text(names: str) -> Shape:
    return dict.fromkeys(names.split(), str)


def numbers(names: str) -> Shape:
    return dict.fromkeys(names.split(), int)


def flags(names: str) -> Shape:
    return dict.fromkeys(names.split(), bool)


def whole(shape: Any) -> Any:
    """The shape with OTHERS at every depth: checked, and kept as it is unless it is narrowed."""
    if isinstance(shape, dict):
        return {key: whole(part) for key, part in shape.items()} | {OTHERS: ANY}
    if isinstance(shape, Narrowed):
        return Narrowed(whole(shape.shape), shape.narrow)
    if isinstance(shape, MapOf | Required):
        return type(shape)(whole(shape.shape))
    return [whole(shape[0])] if isinstance(shape, list) else shape


def paths_to(marker: str, shape: Any) -> Iterator[tuple[str, ...]]:
    """The paths of the parts that have this key, with EACH for the items of a list or a map."""
    if isinstance(shape, Required | Narrowed):
        yield from paths_to(marker, shape.shape)
    elif isinstance(shape, list | MapOf):
        yield from ((EACH, *path) for path in paths_to(marker, shape[0] if isinstance(shape, list) else shape.shape))
    elif isinstance(shape, dict) and marker in shape:
        yield ()
    elif isinstance(shape, dict):
        yield from ((key, *path) for key, part in shape.items() for path in paths_to(marker, part))


MAP = MapOf(ANY)
LABELS = MapOf(str)
ANNOTATIONS = Narrowed(LABELS, kept_annotations)
AMOUNTS = MapOf(QUANTITY)
RESOURCES = whole({"requests": AMOUNTS, "limits": AMOUNTS, "claims": [text("name request")]})
METADATA = text("name generateName namespace uid") | {
    "labels": LABELS,
    "annotations": ANNOTATIONS,
    "generation": int,
    "finalizers": [str],
    "creationTimestamp": TIME,
    "deletionTimestamp": TIME,
    "ownerReferences": whole([text("apiVersion kind name uid") | {"controller": bool, "blockOwnerDeletion": ANY}]),
}
CONDITIONS = [text("type status reason message") | {"lastTransitionTime": TIME, "lastHeartbeatTime": TIME}]
# A workload's messages quote logs and webhooks.
BRIEF_CONDITIONS = [text("type status reason")]
SELECTOR = whole(
    {
        "matchLabels": LABELS,
        "matchExpressions": [{"key": str, "operator": Required(OneOf(OPERATORS[:4])), "values": [str]}],
    }
)
NODE_REQUIREMENTS = whole([{"key": str, "operator": Required(OneOf(OPERATORS)), "values": [str]}])
NODE_TERM = whole({"matchExpressions": NODE_REQUIREMENTS, "matchFields": NODE_REQUIREMENTS})
NODE_SELECTOR = whole({"nodeSelectorTerms": [NODE_TERM]})
TAINT = whole(text("key value effect") | {"timeAdded": TIME})
TOLERATION = whole(
    text("key value effect") | {"operator": OneOf(("", "Equal", "Exists", "Gt", "Lt")), "tolerationSeconds": int}
)
# Device and cluster taints may have effects that are newer than we are. A misspelt one on a node would go unnoticed.
_EFFECT = {"effect": OneOf(("", "NoSchedule", "PreferNoSchedule", "NoExecute"))}
NODE_TAINTS = [TAINT | _EFFECT]
POD_TOLERATIONS = [TOLERATION | _EFFECT]
NAMED_VALUES = [text("name value")]
ROOM = {"capacity": AMOUNTS, "allocatable": AMOUNTS, "conditions": CONDITIONS}
