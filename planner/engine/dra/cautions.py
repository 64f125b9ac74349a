"""Warnings about allocations: where the real scheduler is slow, mistaken, or leaves work for later."""

import re
from collections.abc import Iterable, Iterator
from itertools import combinations

from planner.engine.dra.claim import Grant
from planner.engine.dra.hardware import Hardware
from planner.engine.dra.problem import Plan
from planner.engine.dra.search import Oddity, SearchResult
from planner.kube.versions import Version, show

PROBE = (
    "kube-scheduler 1.34 checks consumable capacity against the wrong device: a request's first pick also needs room "
    "on the first device of the slice, its second on the second, and so on. That kept a claim from a device with "
    "room, as it would in the cluster. 1.35 mends it."
)
LEAK = (
    "From 1.34 to 1.36, a partition that a taint or a constraint turns down keeps its counters for the rest of that "
    "search. That changed which devices a claim could get, as it would in the cluster. Select one parent to avoid it."
)
MIXED = (
    "Up to 1.35, kube-scheduler confuses a firstAvailable alternative that asks for all devices with those before it, "
    "and may allocate devices that the claim did not ask for. So does this answer. Give that alternative a count."
)
LINGER = (
    "When kube-scheduler 1.33 gives up on a request for all devices, it keeps those that it had already taken. "
    "The claim may get more devices than it asked for, or fail to fit. Give that request a count."
)
ADMIN_TWICE = (
    "Up to 1.33, kube-scheduler may count one device several times for a request with admin access, and so place a pod "
    "that does not fit here. Stowplan gives distinct devices, as 1.34 does."
)
STALE_FOR_ALL = (
    "While slices of an older generation remain, kube-scheduler 1.31 fails a request for all devices on some attempts, "
    "at random. The answer is for an attempt on which it does not."
)
STRAY_TAINT = (
    "A DeviceTaintRule has no deviceSelector. It is meant to taint nothing, but before 1.37 kube-scheduler keeps new "
    "claims off every device because of it. So does this answer."
)
IMPLICIT_IGNORED = (
    "kube-scheduler 1.34 places a pod that asks for a deviceclass.resource.kubernetes.io/ resource without giving it "
    "a device, or refuses it if DRAExtendedResource is off. Set the class's extendedResourceName and ask for that."
)
ALL_WITH_COUNTERS = (
    "A request for all devices that reaches a partition crashes kube-scheduler 1.35 before 1.35.6, and 1.36 before "
    "1.36.2, so that no pod is scheduled. Give the request a count, or upgrade."
)
_MENDED_IN = {(1, 35): 6, (1, 36): 2}


def is_mended(server_version: str, version: Version) -> bool | None:
    """Whether the scheduler survives ALL_WITH_COUNTERS. None if its patch release is not known."""
    found = re.match(rf"v?{re.escape(show(version))}\.(\d{{1,4}})", server_version)
    return int(found[1]) >= _MENDED_IN[version] if found else None


def plan_cautions(plan: Plan, hardware: Hardware) -> list[str]:
    options = [choice.option for choice in plan.choices]
    found = [MIXED] if plan.mixed else []
    if hardware.stray_taints:
        found.append(STRAY_TAINT)
    if not hardware.behaviour.admin_excludes and any(option.admin and (option.count or 0) > 1 for option in options):
        found.append(ADMIN_TWICE)
    asks_for_all = any(option.count is None for option in options)
    if asks_for_all and hardware.behaviour.miscounts_slices and any(pool.stale for pool in hardware.pools):
        found.append(STALE_FOR_ALL)
    return found


def slow_search(hardware: Hardware) -> str:
    ending = "hit its 10 s timeout" if hardware.version >= (1, 34) else "stall the scheduler, which has no timeout yet"
    return f"On nodes where a claim nearly fits, the real allocator tries so many combinations that it would {ending}."


def outcome_cautions(outcomes: Iterable[SearchResult], hardware: Hardware) -> list[str]:
    seen = {oddity for outcome in outcomes for oddity in outcome.oddities}
    return [caution_for(oddity, hardware) for oddity in Oddity if oddity in seen]


def caution_for(oddity: Oddity, hardware: Hardware) -> str:
    return {Oddity.SLOW: slow_search(hardware), Oddity.PROBE: PROBE, Oddity.LEAK: LEAK, Oddity.LINGER: LINGER}[oddity]


def grant_cautions(grant: Grant, hardware: Hardware) -> Iterator[str]:
    for _, device in grant.picks:
        if device.binding_conditions:
            yield (
                f"Pods with devices of {device.driver} are bound only once the driver reports "
                f"{', '.join(device.binding_conditions)}. The simulation assumes that it does."
            )
    for constraint in grant.spec.constraints:
        if constraint.kind == "distinctAttribute":
            found = [
                device.attribute(constraint.attribute) for option, device in grant.picks if constraint.covers(option)
            ]
            if any(one and other and one.values & other.values for one, other in combinations(found, 2)):
                fault = "remembers only the latest device of each request; ask for one device a request"
                if hardware.behaviour.distinct_by_device:
                    fault = "only keeps the same device from being picked twice; 1.35 compares the values"
                yield (
                    f"Two devices of a claim share a value of {constraint.attribute} despite distinctAttribute: "
                    f"kube-scheduler {show(hardware.version)} {fault}."
                )
