"""What is suspicious about the published pools."""

from collections.abc import Iterator

from planner.engine.dra.hardware import Hardware
from planner.engine.dra.pools import Pool
from planner.engine.wording import plural
from planner.kube.errors import Note


def pool_notes(hardware: Hardware) -> Iterator[Note]:
    for pool in hardware.pools:
        for code, message in _problems(hardware, pool):
            yield Note(code, message, f"Pool {pool}", pool.node)


def _problems(hardware: Hardware, pool: Pool) -> Iterator[tuple[str, str]]:
    behaviour = hardware.behaviour
    if pool.stale:
        newest = hardware.generations[pool.driver, pool.name][0].generation
        yield "pool-stale", f"slices of generation {pool.generation} remain, although {newest} has replaced them."
        return
    if not pool.complete:
        effect = (
            "The scheduler skips the pool."
            if behaviour.whole_pools
            else "The scheduler uses its devices, but allocationMode All fails on its nodes."
        )
        has = f"declares {pool.declared} {plural('slice', pool.declared)} and has {len(pool.slices)}"
        yield "pool-incomplete", f"generation {pool.generation} {has}. {effect}"
    if len({each.declared for each in pool.slices}) > 1:
        yield (
            "pool-conflict",
            f"its slices disagree on how many there are; the largest count, {pool.declared}, is used.",
        )
    if pool.repeated_name:
        effect = "The pool is invalid." if behaviour.checks_pools else "Only the first is used."
        yield "pool-conflict", f"more than one device is named {pool.repeated_name}. {effect}"
    if pool.has_counters and pool.complete and pool.counters.problem and behaviour.whole_pools:
        yield "pool-conflict", f"{pool.counters.problem}. The pool is invalid."
    if pool.node and pool.node not in hardware.nodes.row_of:
        yield "pool-without-node", f"its node {pool.node} is not in the snapshot."
    elif pool.devices and not hardware.rows_of[pool.number]:
        yield "pool-without-node", "no node in the snapshot reaches it."
    if field := next((device.unmodelled for device in pool.devices if device.unmodelled), ""):
        yield "device-unmodelled", f"its devices use {field}, which is not modelled. Claims for them are unknown."
