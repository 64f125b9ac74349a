"""Which running pods lose their devices to a NoExecute taint or to a failure."""

from collections.abc import Collection
from typing import NamedTuple

from planner.engine.dra.claim import Claim
from planner.engine.dra.state import Devices
from planner.kube.devices.allocations import DeviceResult
from planner.kube.devices.claims import read_claim_spec
from planner.kube.devices.slices import DeviceId
from planner.kube.kinds import Obj
from planner.kube.pods import Pod
from planner.kube.selectors import tolerates


class Eviction(NamedTuple):
    pod: Pod
    reason: str


def losing_devices(devices: Devices, failed: Collection[DeviceId]) -> list[Eviction]:
    """The pods that hold any of these devices. Kubernetes leaves them running, but their work is lost."""
    reasons = {
        claim: f"its device {result.device[2]} failed"
        for claim in devices.claims.values()
        for result in (claim.allocation.results if claim.allocation else ())
        if result.device in failed and not result.admin
    }
    return _users(devices, reasons)


def evicted_by_taints(devices: Devices) -> list[Eviction]:
    """The pods whose devices have a NoExecute taint that their request does not tolerate for good."""
    reasons = {}
    for pool in devices.hardware.pools:
        if pool.stale:
            continue
        for key, entries in devices.ledger.holds[pool.number].items():
            for position, result in entries:
                for taint in pool.devices[position].taints:
                    stray = any(taint is each for each in devices.hardware.stray_taints)
                    if (
                        taint.get("effect") == "NoExecute"
                        and not stray
                        and not _stays(devices.claims[key], result, taint)
                    ):
                        reasons[devices.claims[key]] = f"its device {result.device[2]} is tainted {taint.get('key')}"
    return _users(devices, reasons)


def _stays(claim: Claim, result: DeviceResult, taint: Obj) -> bool:
    """A toleration with `tolerationSeconds` only puts the eviction off."""
    options = read_claim_spec(claim.obj.get("spec")).options
    tolerations = next((option.tolerations for option in options if option.name == result.request), [])
    matching = [toleration for toleration in tolerations if tolerates(toleration, taint)]
    return bool(matching) and all(toleration.get("tolerationSeconds") is None for toleration in matching)


def _users(devices: Devices, reasons: dict[Claim, str]) -> list[Eviction]:
    cluster, found = devices.cluster, {}
    for claim, reason in reasons.items():
        keys = [(claim.key[0], each.name) for each in claim.consumers if each.resource == "pods"]
        if len(keys) < len(claim.consumers):  # a PodGroup's claim does not name its pods
            placed = (pod for pods in cluster.pods_on for pod in pods.values())
            keys += [pod.key for pod in placed if claim in devices.claims_of(pod)]
        for key in keys:
            if (row := cluster.row_of_pod.get(key)) is not None:
                found[key] = Eviction(cluster.pods_on[row][key], reason)
    return [found[key] for key in sorted(found)]
