"""Which devices are partitions of which physical device, and how much of that device is in use."""

from planner.engine.dra.pools import Pool
from planner.kube.devices import aliases


def parents(pool: Pool) -> dict[str, list[int]]:
    """The positions of each physical device's partitions, by its name or, where it is not published, by an id."""
    found: dict[str, list[int]] = {}
    for position, parent in (_by_counters(pool) if pool.has_counters else _by_attributes(pool)).items():
        found.setdefault(parent, []).append(position)
    return found


def _by_counters(pool: Pool) -> dict[int, str]:
    """The device that draws the most of a counter set is the whole, if it leaves room for no other."""
    table = pool.counters
    members: dict[int, list[int]] = {}
    for position, draw in enumerate(table.draws):
        if sets := {table.sets[counter] for counter, _ in draw}:
            members.setdefault(min(sets), []).append(position)
    found: dict[int, str] = {}
    for number, group in members.items():

        def size(position: int) -> tuple[float, bool]:
            share = sum(amount / (table.limits[counter] or 1) for counter, amount in table.draws[position])
            return share, not aliases.profile(pool.devices[position])  # a GPU, rather than its one-instance profile

        largest = max(group, key=size)
        left = table.left(1 << largest)
        others = [position for position in group if position != largest]
        crowds_out = all(any(left[counter] < amount for counter, amount in table.draws[each]) for each in others)
        if crowds_out and (not others or size(largest) > max(map(size, others))):
            found |= dict.fromkeys(others, pool.devices[largest].name)
        else:
            name = table.names[number][0]
            found |= dict.fromkeys(group, f"{name} (counters)" if name in pool.position else name)
    return found


def _by_attributes(pool: Pool) -> dict[int, str]:
    """NVIDIA's fixed MIG instances name their parent's UUID; AMD's partitions share its PCI address."""
    found = {}
    for position, device in enumerate(pool.devices):
        if "type" not in device.attributes and "parentUUID" not in device.attributes:
            continue
        kind, parent = aliases.text(device, "type"), aliases.text(device, "parentUUID")
        if parent and kind != "gpu" and parent != aliases.text(device, "uuid"):
            found[position] = parent
        elif kind.endswith("partition") and (
            address := aliases.text(device, "parentPciID") or aliases.pci_address(device)
        ):
            found[position] = address
    if not found:
        return found
    wholes = [device for position, device in enumerate(pool.devices) if position not in found]
    names = {
        key: device.name for device in wholes for key in (aliases.text(device, "uuid"), aliases.pci_address(device))
    }
    return {position: names.get(parent, parent) for position, parent in found.items()}


def share_used(pool: Pool, members: list[int], left: list[int], used: list[float]) -> float:
    """The mean use of the partitions' counters; without counters, their use weighted by memory."""
    if pool.has_counters:
        table = pool.counters
        counters = {counter for each in members for counter, _ in table.draws[each] if table.limits[counter] > 0}
        shares = [min(1 - left[counter] / table.limits[counter], 1) for counter in counters]
        return sum(shares) / len(shares) if shares else 0.0
    sizes = {each: aliases.memory_bytes(pool.devices[each]) or 1 for each in members}
    return sum(used[each] * size for each, size in sizes.items()) / sum(sizes.values())
