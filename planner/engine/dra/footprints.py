"""The CPU and memory that pods hold through their devices, on top of what their containers request."""

from collections import Counter
from collections.abc import Iterable, Iterator

from planner.engine.cluster.nodes import LARGEST
from planner.engine.cluster.state import Cluster
from planner.engine.dra.claim import Claim
from planner.engine.dra.hardware import Hardware
from planner.kube.devices.capacity import Amounts
from planner.kube.devices.slices import Device
from planner.kube.kinds import dig
from planner.kube.objects import Key
from planner.kube.pods import Pod
from planner.kube.requests import pod_requests

# A claim's name, one of its devices, and the capacity that it consumes of that.
Held = tuple[str, Device, Amounts | None]


def held_through(hardware: Hardware, claims: Iterable[Claim]) -> Iterator[Held]:
    for claim in claims:
        if claim.allocation:
            for result in claim.allocation.results:
                if found := hardware.locate(result.device):
                    yield claim.name, found[0].devices[found[1]], result.share


def footprint(pod: Pod, held: Iterable[Held]) -> Counter[str]:
    total: Counter[str] = Counter()
    for claim, device, consumed in held:
        for each in device.footprints:
            total[each.resource] += each.size(consumed, _containers_using(pod, claim) if each.per_container else 0)
    return total


def _containers_using(pod: Pod, claim: str) -> int:
    entries = {use.name for use in pod.claims if claim == (use.claim or f"{pod.name}-{use.name}")}
    named = (dig(container, "resources", "claims") or () for container in pod.shape.containers)
    return sum(any(each.get("name") in entries for each in listed) for listed in named)


def beyond_requests(pod: Pod, total: Counter[str]) -> dict[str, int]:
    """A pod-level request already covers the devices' part."""
    covered = dig(pod.shape.spec, "resources", "requests") or ()
    return {name: min(count, LARGEST) for name, count in total.items() if count > 0 and name not in covered}


def uncovered(pod: Pod, total: Counter[str]) -> str:
    """A resource whose pod-level request is less than its containers and devices need."""
    covered = dig(pod.shape.spec, "resources", "requests") or ()
    own = pod_requests(pod.shape.spec | {"resources": None}) if covered else {}
    return next((n for n in covered if total[n] and own.get(n, 0) + total[n] > pod.shape.requests[n]), "")


class Charges:
    """What has been added to each node's requests, so that it can be taken off again."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._of: dict[Key, tuple[int, dict[str, int]]] = {}

    def load(self, pod: Pod, row: int, total: Counter[str]) -> None:
        self._of[pod.key] = (row, beyond_requests(pod, total))
        self._count(*self._of[pod.key], 1)

    def add(self, pod: Pod, row: int, total: Counter[str]) -> None:
        self.cluster.journal.set(self._of, pod.key, (row, beyond_requests(pod, total)))
        self._change(pod.key, 1)

    def remove(self, pod: Pod) -> None:
        if pod.key in self._of:
            self._change(pod.key, -1)
            self.cluster.journal.delete(self._of, pod.key)

    def held_by(self, pod: Pod, resource: str) -> int:
        """All that a placed pod would free."""
        own = pod.shape.requests.get(resource, int(resource == "pods"))
        return own + self._of[pod.key][1].get(resource, 0) if self._of and pod.key in self._of else own

    def _change(self, key: Key, sign: int) -> None:
        self._count(*self._of[key], sign)
        self.cluster.journal.record(self._count, *self._of[key], -sign)

    def _count(self, row: int, extra: dict[str, int], sign: int) -> None:
        for name, count in extra.items():
            self.cluster.free(name)[row] -= count * sign
            if name in ("cpu", "memory"):
                self.cluster.scoring_free(name)[row] -= count * sign
        self.cluster.touched.append(row)
