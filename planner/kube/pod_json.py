"""A dump is mostly pods, and a pod is mostly fields that are not kept. Decoding can skip those, and check the rest."""

from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec

from planner.kube.fields import METADATA, OneOf
from planner.kube.kinds import KINDS, Obj
from planner.kube.scrub import may_be_edited
from planner.kube.structure import type_of

# managedFields is named only so that its presence shows.
_HEAD = {"apiVersion": OneOf(("v1",)), "kind": OneOf(("Pod",)), "metadata": METADATA | {"managedFields": [{}]}}
_SHAPE = KINDS["Pod"].shape("") | _HEAD


def pruned_pod(data: msgspec.Raw) -> Obj | None:
    """A usual pod's named fields, checked. They give the same `Pod` as the whole would. None for any other object."""
    try:
        pod: Obj = msgspec.to_builtins(_decoder()(data))
    except (msgspec.DecodeError, RecursionError):
        return None
    metadata = pod.get("metadata") or {}
    if may_be_edited(metadata):  # then every field is searched for hand edits
        return None
    metadata.pop("managedFields", None)
    return pod


@cache
def _decoder() -> Callable[[msgspec.Raw], Any]:
    return msgspec.json.Decoder(type_of(_SHAPE, lossless=True)).decode
