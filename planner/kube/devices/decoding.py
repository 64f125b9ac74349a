"""Compare written parts of device objects, and notice fields that are not modelled."""

from typing import Any

import msgspec

# Equal values give equal bytes, whatever the order of their keys.
canonical = msgspec.json.Encoder(order="sorted").encode


def written_fields(shape: type[msgspec.Struct]) -> frozenset[str]:
    return frozenset(shape.__struct_encode_fields__)


def unknown_field(value: Any, known: frozenset[str]) -> str:
    """The first field that is set and is not among `known`."""
    if not isinstance(value, dict) or value.keys() <= known:
        return ""
    return min((name for name in value.keys() - known if value[name]), default="")
