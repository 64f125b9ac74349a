"""What stands between a request and devices that would do: their holders, overlapping partitions, absent attributes."""

import difflib
from collections.abc import Iterator
from typing import NamedTuple

from planner.engine.cluster.nodes import Mask
from planner.engine.dra.funnel import Funnel
from planner.engine.dra.hardware import DeviceMask, Hardware
from planner.engine.dra.matching import blocking_taints, reads_of
from planner.engine.dra.pools import Pool, positions
from planner.engine.dra.results import HeldDevices
from planner.engine.dra.shortfall import noun, short_name
from planner.engine.dra.state import Devices
from planner.engine.wording import agreeing, counted


def holders(
    devices: Devices, funnels: list[Funnel], candidates: Mask, nearest: list[int], most: int
) -> tuple[list[HeldDevices], int]:
    """The claims on devices that would do, or on partitions that overlap them, and how many more there are.

    Those on the nearest nodes come first.
    """
    hardware = devices.hardware
    wanted = hardware.reached_from(candidates)
    blocked = wanted & False
    for funnel in funnels:
        blocked |= funnel.suitable & ~funnel.free & wanted
    first = [reach.pool.number for row in nearest for reach in hardware.reach[row]]
    involved = dict.fromkeys(hardware.pool_of[blocked].tolist())
    found: list[HeldDevices] = []
    flags, more = blocked.tolist(), 0
    for number in dict.fromkeys([*(number for number in first if number in involved), *involved]):
        pool, holds = hardware.pools[number], devices.ledger.holds[number]
        in_the_way = _overlapping(pool, [at for at, flag in enumerate(flags[pool.start : pool.end]) if flag])
        holding = {key for key, held in holds.items() for at, result in held if at in in_the_way and not result.admin}
        named = sorted(holding)[: most - len(found)] if len(found) < most else []  # the rest are only counted
        more += len(holding) - len(named)
        for key in named:
            names = [result.device[2] for at, result in holds[key] if at in in_the_way and not result.admin]
            found.append(HeldDevices(*key, devices.claims[key].users, pool.node, names))
    return found, more


def _overlapping(pool: Pool, blocked: list[int]) -> set[int]:
    if not pool.has_counters:
        return set(blocked)
    draws = pool.counters.draws
    counters = {counter for position in blocked for counter, _ in draws[position]}
    return {*blocked, *(at for at, draw in enumerate(draws) if any(counter in counters for counter, _ in draw))}


def shortage_on(devices: Devices, funnel: Funnel, row: int) -> str:
    """Such as "7 of 8 GPUs: gpu-5 is tainted example.com/xid"."""
    reasons, suitable = [], 0
    for reach in devices.hardware.reach[row]:
        pool = reach.pool
        users = {
            position: f"{key[0]}/{(devices.claims[key].users or [key[1]])[0]}"
            for key, entries in sorted(devices.ledger.holds[pool.number].items())
            for position, result in entries
            if not result.admin
        }
        for position in positions(reach.bits):
            device, number = pool.devices[position], pool.start + position
            suitable += bool(funnel.suitable[number])
            if not funnel.suitable[number]:
                continue
            if not funnel.free[number]:
                cause = f"is held by {users[position]}" if position in users else "overlaps a device in use"
                reasons.append(f"{device.name} {cause}")
            elif taints := blocking_taints(device.taints, funnel.option.tolerations):
                reasons.append(f"{device.name} is tainted {taints[0].get('key')}")
    reasons[3:] = [f"{len(reasons) - 3} more are unavailable"] if len(reasons) > 3 else []
    if suitable < (funnel.count or 0):
        reasons.insert(0, f"it has only {suitable} that {agreeing('match', suitable)}")
    wanted = counted(funnel.count or suitable, noun(funnel.option))
    return f"{funnel.offered[row]} of {wanted}: {'; '.join(reasons)}"


def stranded(devices: Devices, funnel: Funnel, row: int) -> Iterator[str]:
    """Counter sets with something left, of which the request can use nothing."""
    for reach in devices.hardware.reach[row]:
        pool = reach.pool
        if not pool.has_counters or not reach.usable:
            continue
        table, in_use = pool.counters, devices.ledger.usage[pool.number].in_use
        left = table.left(in_use)
        by_set: dict[int, list[int]] = {}
        for position in funnel.suitable[pool.start : pool.end].nonzero()[0].tolist():
            if table.draws[position] and not in_use >> position & 1:
                by_set.setdefault(table.sets[table.draws[position][0][0]], []).append(position)
        for number, members in by_set.items():
            own = [counter for counter, home in enumerate(table.sets) if home == number]
            spare = [counter for counter in own if left[counter] > 0]
            if not spare or any(funnel.free[pool.start + position] for position in members):
                continue
            slices = [counter for counter in spare if "slice" in table.names[counter][1].lower()] or spare
            users = [pool.devices[at].name for at in positions(in_use) if any(c in own for c, _ in table.draws[at])]
            yield (
                f"On {devices.hardware.nodes.names[row]}, {table.names[number][0]} has "
                f"{', '.join(table.names[counter][1] for counter in slices)} free but stranded: every device that "
                f"request {funnel.name} could use there overlaps {', '.join(users)}."
            )


class AbsentAttribute(NamedTuple):
    section: str  # "attributes" or "capacity"
    name: str  # qualified
    present: int
    of: int
    near: list[str]

    @property
    def guard(self) -> str:
        domain, _, name = self.name.partition("/")
        return f'has(device.{self.section}["{domain}"].{name})'

    def __str__(self) -> str:
        what = "attribute" if self.section == "attributes" else "capacity"
        near = f" Did you mean {' or '.join(self.near)}?" if self.near else ""
        return (
            f"The {what} {self.name} exists on {self.present:,} of the {counted(self.of, 'device')} that the "
            f"selector is tried on.{near} To pass over devices without it, begin with {self.guard} &&."
        )


def absent_attributes(hardware: Hardware, expression: str, among: DeviceMask) -> list[AbsentAttribute]:
    """What the expression reads that some of these devices lack."""
    groups: dict[tuple[str, tuple[str, ...], tuple[str, ...]], int] = {}
    for number in among.nonzero()[0].tolist():
        device = hardware.devices[number]
        key = (device.driver, tuple(device.attributes), tuple([each.name for each in device.capacities]))
        groups[key] = groups.get(key, 0) + 1
    having: dict[str, dict[str, int]] = {"attributes": {}, "capacity": {}}
    for (driver, attributes, capacities), count in groups.items():
        for section, names in (("attributes", attributes), ("capacity", capacities)):
            for name in {name if "/" in name else f"{driver}/{name}" for name in names}:
                having[section][name] = having[section].get(name, 0) + count
    total = sum(groups.values())
    return [
        AbsentAttribute(section, name, present, total, [] if present else near_names(name, list(having[section])))
        for section, name in reads_of(expression, hardware.version) or ()
        if (present := having[section].get(name, 0)) < total
    ]


def near_names(name: str, known: list[str]) -> list[str]:
    """Qualified names that are spelt alike, under any domain."""
    word = short_name(name).lower()

    def likeness(other: str) -> float:
        theirs = short_name(other).lower()
        ratio = difflib.SequenceMatcher(None, word, theirs).ratio()
        return max(ratio, 0.7) if word in theirs or theirs in word else ratio

    ranked = sorted((-likeness(other), other) for other in known if other != name)
    return [other for score, other in ranked[:3] if score <= -0.65]
