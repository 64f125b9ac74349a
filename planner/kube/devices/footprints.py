"""The CPU and memory of its node that a device stands for or needs: `nodeAllocatableResources`, from 1.36."""

import math
from collections import Counter
from fractions import Fraction
from typing import Any, NamedTuple

import msgspec

from planner.kube.devices.capacity import UNIT, Amounts, nanos
from planner.kube.kinds import Obj
from planner.kube.quantity import amount, amounts


class WrittenMapping(msgspec.Struct, rename="camel"):
    capacity_key: str = ""
    capacity_multiplier: Any = None
    device_multiplier: Any = None
    allocation_multiplier: Any = None  # 1.36's name for both


class _Overhead(msgspec.Struct, rename="camel"):
    per_pod: Any = None
    per_container: Any = None


class WrittenFootprint(msgspec.Struct):
    mapping: WrittenMapping | None = None
    overhead: _Overhead | None = None


class Footprint(NamedTuple):
    """Of one resource, in nanos."""

    resource: str
    mapped: int  # for the device, or for each unit of `capacity` consumed. A claim with any cannot be shared
    capacity: str
    per_pod: int
    per_container: int

    def size(self, consumed: Amounts | None, containers: int) -> int:
        """In the scheduler's units."""
        mapped = Fraction(self.mapped)
        if self.capacity:
            mapped *= Fraction(dict(consumed or ()).get(self.capacity, 0), UNIT)
        total = (mapped + self.per_pod + self.per_container * containers) / UNIT
        return math.ceil(total * 1000 if self.resource == "cpu" else total)


def read_footprints(written: dict[str, WrittenFootprint], older: dict[str, WrittenMapping]) -> tuple[Footprint, ...]:
    found = []
    for resource, each in ({name: WrittenFootprint(mapping) for name, mapping in older.items()} | written).items():
        mapped = 0
        capacity = ""
        overhead = each.overhead or _Overhead()
        if mapping := each.mapping:
            factors = (mapping.capacity_multiplier, mapping.device_multiplier, mapping.allocation_multiplier)
            factor = next((factor for factor in factors if factor is not None), 1)
            mapped = nanos(factor, "nodeAllocatableResources")
            capacity = mapping.capacity_key
        extra = (nanos(size or 0, "nodeAllocatableResources") for size in (overhead.per_pod, overhead.per_container))
        found.append(Footprint(resource, mapped, capacity, *extra))
    return tuple(found)


def recorded_footprint(pod_status: Obj) -> Counter[str]:
    """What the scheduler wrote down for a pod as it placed it."""
    total: Counter[str] = Counter()
    for claim in pod_status.get("nodeAllocatableResourceClaimStatuses") or ():
        total.update(amounts(claim.get("resources"), "status.nodeAllocatableResourceClaimStatuses"))
        for each in (*(claim.get("mapping") or ()), *(claim.get("overhead") or ())):
            name = each.get("name") or ""
            containers = len(claim.get("containers") or ())
            for field, times in (("quantity", 1), ("perPod", 1), ("perContainer", containers)):
                total[name] += amount(name, each.get(field) or 0) * times
    return total
