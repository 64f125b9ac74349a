"""Most objects of a long draft differ only in their names, and those of a pod's claims. They share most of the work."""

import re

import msgspec

from planner.kube.kinds import Obj

# Every kind accepts such a name.
_is_safe = re.compile("(?!-)[-a-z0-9]{1,52}(?<!-)").fullmatch
_ANY_NAME = msgspec.Raw(b"*")  # which no JSON can equal


def first_alike(draft: list[Obj]) -> list[int]:
    """For each object, the index of the first that is like it. The draft need not be valid."""
    firsts: dict[bytes | int, int] = {}
    return [firsts.setdefault(_likeness(obj) or index, index) for index, obj in enumerate(draft)]


def _likeness(obj: Obj) -> bytes | None:
    try:
        metadata = obj["metadata"]
        if not _is_safe(metadata["name"]):
            return None
        nameless = obj | {"metadata": metadata | {"name": _ANY_NAME}}
        if obj["kind"] == "Pod" and (uses := obj["spec"].get("resourceClaims")):
            nameless["spec"] = obj["spec"] | {"resourceClaims": list(map(_of_any_claim, uses))}
        return msgspec.json.encode(nameless)
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
        return None


def _of_any_claim(use: Obj) -> Obj:
    return use | {"resourceClaimName": _ANY_NAME} if _is_safe(use.get("resourceClaimName", "")) else use
