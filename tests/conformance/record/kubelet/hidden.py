"""Tell what follows from a snapshot from what does not.

Nothing here supplies an expectation. It reads the kubelet's checkpoints and log only to decide what to leave out.
"""

from collections import Counter
from itertools import combinations


def numa_of(entry):
    return sorted(int(node.get("ID", 0)) for node in entry.get("topology", {}).get("nodes", []))


def containers_of(pod_resources):
    return [container for pod in pod_resources.get("podResources", []) for container in pod["containers"]]


def held_unseen(node, pod, listed):
    """What a running pod holds that List does not show: its finished init containers' CPUs and devices."""
    uid = pod["metadata"]["uid"]
    held = set()
    for text in node.checkpoint("cpu_manager_state").get("entries", {}).get(uid, {}).values():
        for span in text.split(","):
            first, _, last = span.partition("-")
            held.update(map(str, range(int(first), int(last or first) + 1)))
    if held - {cpu for container in listed for cpu in container.get("cpuIds", [])}:
        return "CPUs of a finished init container"
    entries = node.checkpoint("device-plugins/kubelet_internal_checkpoint").get("Data", {}).get("PodDeviceEntries")
    held = {
        device
        for entry in entries or []
        if entry["PodUID"] == uid
        for ids in entry["DeviceIDs"].values()
        for device in ids
    }
    if held - {
        device for container in listed for entry in container.get("devices", []) for device in entry["deviceIds"]
    }:
        return "devices of a finished init container"
    return None


def memory_drift(node, rejected_uid=None):
    """How the Memory Manager's books differ from what List implies. Ask right after an admission: that is when
    it forgets deleted pods. A pod rejected before the manager's turn can give a false alarm, which only costs cases."""
    state = node.checkpoint("memory_manager_state")
    books = state.get("machineState", {})
    blocks = [
        (numa_of(block), block["memoryType"], int(block.get("size", 0)))
        for container in containers_of(node.pod_resources())
        for block in container.get("memory", [])
    ]
    if any(books[str(numa)]["cells"] != group for group, _, _ in blocks for numa in group):
        return "memory blocks on overlapping sets of NUMA nodes"
    leftovers = state.get("entries", {}).get(rejected_uid, {}).values()
    blocks += [(block["numaAffinity"], block["type"], block["size"]) for container in leftovers for block in container]
    balance = Counter()
    for group, kind, size in blocks:
        if any(books[str(numa)]["cells"] != group for numa in group):
            return "memory blocks on overlapping sets of NUMA nodes"
        balance[tuple(group), kind] += size
    for numa, book in books.items():
        if book["numberOfAssignments"] != sum(int(numa) in group for group, _, _ in blocks):
            return "memory assignments that belong to no listed container"
        for kind, table in book["memoryMap"].items():
            balance[tuple(book["cells"]), kind] -= table["reserved"]
    return "memory reserved for no listed container" if any(balance.values()) else None


class Doubts:
    """What about one admission does not follow from the state before it.

    `whole` is the reason to drop the case, if any. `devices` holds the (container, resource) keys to leave out.
    """

    def __init__(self, machine, config, pod_resources, pod, hints):
        self.whole, self.devices = None, set()
        self.policy, self.by_pod = config["topologyManagerPolicy"], config["topologyManagerScope"] == "pod"
        self.running, self.hints = containers_of(pod_resources), hints
        inits = pod["spec"].get("initContainers", [])
        self.containers = inits + pod["spec"]["containers"]
        self.finishing = {container["name"] for container in inits if "restartPolicy" not in container}
        self.reason = pod["status"].get("reason", "")
        for resource, devices in machine.devices.items():
            self._device_choice(resource, devices)
            self._unhealthy_devices(resource, devices, len(machine.distances))
        self._memory_split()
        self._first_shortage()

    def _wants(self, resource):
        limits = ((container["name"], container["resources"].get("limits", {})) for container in self.containers)
        return [(name, int(limit[resource])) for name, limit in limits if resource in limit]

    def _device_choice(self, resource, devices):
        """The kubelet takes reusable, then aligned, then other, then placeless devices, each kind in Go map order."""
        used = {
            device
            for container in self.running
            for entry in container.get("devices", [])
            if entry["resourceName"] == resource
            for device in entry["deviceIds"]
        }
        free, reusable = [device for device in devices if device.healthy and device.id not in used], []
        wants = self._wants(resource)
        for position, (name, count) in enumerate(wants):
            hint = self.hints.get("" if self.by_pod else name)
            kinds = (
                [reusable, free]
                if not hint
                else [
                    reusable,
                    [d for d in free if hint & set(d.numa)],
                    [d for d in free if d.numa and not hint & set(d.numa)],
                    [d for d in free if not d.numa],
                ]
            )
            taken = []
            for kind in kinds:
                needed = count - len(taken)
                if 0 < needed < len(kind) and len({device.numa for device in kind}) > 1:
                    self.devices.update((later, resource) for later, _ in wants[position:])
                    if wants[position + 1 :] and self.policy != "none" and not self.by_pod:
                        self.whole = "a later container's hint depends on an arbitrary device choice"
                    return
                taken += kind[:needed]
            free = [device for device in free if device not in taken]
            reusable = [device for device in reusable if device not in taken] + (
                taken if name in self.finishing else []
            )

    def _unhealthy_devices(self, resource, devices, nodes):
        """Unhealthy devices count towards the width of a preferred hint, but the API does not say where they are."""
        healthy = [device for device in devices if device.healthy]
        if self.policy not in ("restricted", "best-effort") or not any(device.numa for device in devices):
            return

        def width(count):
            return next(
                (
                    size
                    for size in range(1, nodes)
                    for group in combinations(range(nodes), size)
                    if sum(bool(set(group) & set(device.numa)) for device in healthy) >= count
                ),
                nodes,
            )

        counts = [count for _, count in self._wants(resource)]
        if self.by_pod:
            lasting = peak = 0
            for name, count in self._wants(resource):
                peak = max(peak, lasting + count)
                lasting += 0 if name in self.finishing else count
            counts = [peak]
        if any(
            count <= len(healthy) and width(count) != width(count - len(devices) + len(healthy)) for count in counts
        ):
            self.whole = "the place of an unhealthy device could change which hints are preferred"

    def _memory_split(self):
        """List gives a block's size and nodes, not its share on each. The share counts when a hint cuts the block."""
        groups = [set(numa_of(block)) for container in self.running for block in container.get("memory", [])]
        applied = list(self.hints.values())[: -1 if self.reason == "TopologyAffinityError" else None]
        if any(hint & group and not group <= hint for hint in applied for group in groups):
            self.whole = "a hint covers part of a memory block that spans NUMA nodes"

    def _first_shortage(self):
        """Of several short hugepage sizes the kubelet names the first in Go map order."""
        sizes = {
            name
            for container in self.containers
            for name in container["resources"].get("limits", {})
            if name.startswith("hugepages-")
        }
        if self.reason.startswith("OutOfhugepages") and len(sizes) > 1:
            self.whole = "either hugepage size could be named"
