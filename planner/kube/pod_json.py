"""A dump is mostly pods, and a pod is mostly fields that are not kept. Decoding can skip those, and check the rest."""

from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec

from planner.kube.fields import ANY, METADATA, OneOf
from planner.kube.kinds import KINDS, Obj
from planner.kube.scrub import may_be_edited
from planner.kube.structure import type_of

# Reading looks at these two, although scrubbing drops them. Of managedFields only the presence matters.
_METADATA = METADATA | {"resourceVersion": ANY, "managedFields": [{}]}
_HEAD = {"apiVersion": OneOf(("v1",)), "kind": OneOf(("Pod",)), "metadata": _METADATA}
_SHAPE = KINDS["Pod"].shape("") | _HEAD


def trimmed_pod(data: msgspec.Raw) -> Obj | None:
    """A usual pod's named fields, checked. They give the same `Pod` as the whole would. None for any other object."""
    try:
        pod: Obj = msgspec.to_builtins(_decoder()(data))
    except (msgspec.DecodeError, RecursionError):
        return None
    return None if may_be_edited(pod.get("metadata") or {}) else pod  # hand edits are looked for in every field


@cache
def _decoder() -> Callable[[msgspec.Raw], Any]:
    return msgspec.json.Decoder(type_of(_SHAPE, lossless=True)).decode
