"""Copies of a ClusterQueue or a Cohort with other quotas."""

from collections.abc import Mapping

import msgspec

from planner.engine.kueue.quota import Slot, written_quotas
from planner.kube.kinds import Obj

FIELDS = ("nominalQuota", "borrowingLimit", "lendingLimit")


def with_quotas(obj: Obj, changes: Mapping[tuple[Slot, str], str | None]) -> Obj:
    """`changes` has a quantity for a slot's field, or None to take a limit away."""
    spec = msgspec.json.decode(msgspec.json.encode(obj.get("spec") or {}))
    for slot, entry in written_quotas(spec):
        for field in FIELDS:
            if (value := changes.get((slot, field), entry.get(field))) is None:
                entry.pop(field, None)
            else:
                entry[field] = value
    return obj | {"spec": spec}
