"""What is suspicious about a snapshot's devices and claims, for the import report."""

from collections import Counter
from collections.abc import Iterator

from planner.engine.dra.claim import Claim
from planner.engine.dra.pool_notes import pool_notes
from planner.engine.dra.pools import Pool
from planner.engine.dra.state import Devices
from planner.kube.devices.capacity import has_room
from planner.kube.errors import Note
from planner.kube.kinds import dig

# Labels under which nodes have the same hardware, the most telling first.
_PEER_LABELS = (
    "node.kubernetes.io/instance-type",
    "nvidia.com/gpu.product",
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "kubernetes.azure.com/agentpool",
    "karpenter.sh/nodepool",
)


def findings(devices: Devices) -> list[Note]:
    notes = list(pool_notes(devices.hardware))
    for pool in devices.hardware.pools:
        if not pool.stale and devices.ledger.holds[pool.number]:
            notes += _overuse(devices, pool)
    for key in sorted(devices.claims):
        notes += _claim_notes(devices, devices.claims[key])
    if not devices.hidden("ResourceClaim"):
        notes += _missing_claims(devices)
    if not devices.hidden("ResourceSlice"):
        notes += missing_slices(devices)
        if not devices.hardware.devices and (devices.hardware.classes or devices.library["ResourceClass"]):
            notes.append(Note("no-slices", "There are device classes, but no driver publishes devices."))
    return notes


def _missing_claims(devices: Devices) -> Iterator[Note]:
    for key, (row, claim) in sorted(devices.unaccounted.pods.items()):
        node = devices.hardware.nodes.names[row]
        message = f"the snapshot lacks its ResourceClaim {claim}, so which devices are free on {node} is unknown."
        yield Note("claim-missing", message, f"Pod {'/'.join(key)}", node)


def _overuse(devices: Devices, pool: Pool) -> Iterator[Note]:
    def note(message: str) -> Note:
        return Note("device-overallocated", message, f"Pool {pool}", pool.node)

    holders: dict[int, list[str]] = {}
    for key, entries in sorted(devices.ledger.holds[pool.number].items()):
        for position, result in entries:
            if not result.admin and result.share is None:
                holders.setdefault(position, []).append("/".join(key))
    for position, claims in sorted(holders.items()):
        if len(claims) > 1:
            yield note(f"{pool.devices[position].name} is allocated more than once: to {', '.join(claims)}.")
    usage = devices.ledger.usage[pool.number]
    for position, amounts in usage.shares:
        device = pool.devices[position]
        if not has_room(device.capacities, dict(amounts), tuple((each.name, 0) for each in device.capacities)):
            yield note(f"claims consume more of {device.name} than it has.")
    if pool.has_counters:
        left = zip(pool.counters.names, pool.counters.left(usage.in_use), strict=True)
        for name in sorted({counter_set for (counter_set, _), amount in left if amount < 0}):
            yield note(f"the allocated partitions of {name} overlap.")


def _claim_notes(devices: Devices, claim: Claim) -> Iterator[Note]:
    subject, hardware = f"ResourceClaim {claim.full_name}", devices.hardware
    if claim.allocation is None:
        if not devices.hidden("DeviceClass"):
            for name in sorted(_class_names(claim) - hardware.classes.keys()):
                yield Note("class-missing", f"it asks for the DeviceClass {name}, which does not exist.", subject)
        return
    if not devices.hidden("ResourceSlice"):
        for result in claim.allocation.results:
            found = hardware.locate(result.device)
            if found is None or (found[0].stale and not hardware.rows_of[found[0].number]):
                node = result.device[1] if result.device[1] in hardware.nodes.row_of else ""
                message = f"it holds {'/'.join(result.device)}, which is no longer published."
                yield Note("device-gone", message, subject, node)
    pods = devices.cluster.objects.pods
    users = [pods.get((claim.key[0], each.name)) for each in claim.consumers if each.resource == "pods"]
    if pods and len(users) == len(claim.consumers) and all(pod is None or pod.finished for pod in users):
        yield Note("claim-idle", "it keeps its devices, although no running pod uses it.", subject)


def _class_names(claim: Claim) -> set[str]:
    requests = dig(claim.obj, "spec", "devices", "requests") or ()
    parts = [part for each in requests for part in (each, dig(each, "exactly"), *(dig(each, "firstAvailable") or ()))]
    return {name for part in parts if isinstance(name := dig(part, "deviceClassName"), str) and name}


def missing_slices(devices: Devices) -> Iterator[Note]:
    """Nodes without a driver that at least half of the nodes like them have."""
    hardware = devices.hardware
    nodes = hardware.nodes
    if not hardware.pools:
        return
    peers: dict[str | int, list[int]] = {}
    cpu = nodes.allocatable("cpu").tolist()
    for row, labels in enumerate(nodes.labels):
        label = next((f"{key}={labels[key]}" for key in _PEER_LABELS if key in labels), None)
        peers.setdefault(label or cpu[row], []).append(row)
    for likeness, rows in peers.items():
        drivers = {row: {reach.pool.driver for reach in hardware.reach[row] if reach.pool.node} for row in rows}
        named = isinstance(likeness, str)
        for driver, count in sorted(Counter(driver for own in drivers.values() for driver in own).items()):
            # The same number of CPUs is weak evidence of the same hardware, so it takes nearly all of them.
            if count >= (len(rows) / 2 if named else max(2, len(rows) - 1 - len(rows) // 20)):
                like = f"with {likeness}" if named else "of its size"
                message = f"it has no ResourceSlice of {driver}, unlike {count:,} of the {len(rows):,} nodes {like}."
                for row in rows:
                    if driver not in drivers[row]:
                        yield Note("slice-missing", message, f"Node {nodes.names[row]}", nodes.names[row])
