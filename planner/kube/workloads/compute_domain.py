"""NVIDIA's ComputeDomain, which makes the claim template for its workload's IMEX channels."""

from collections.abc import Iterator

from planner.kube.fields import text
from planner.kube.meta import DRA, Obj, api_version, dig
from planner.kube.record import Kind, Lookup, Undetermined
from planner.kube.workloads import parts

_CLASS = "compute-domain-default-channel.nvidia.com"
_SPEC = {"numNodes": int, "channel": {"allocationMode": str, "resourceClaimTemplate": text("name")}}


def _claim_template(domain: Obj, objects: Lookup) -> Iterator[Obj]:
    if not (name := dig(domain, "spec", "channel", "resourceClaimTemplate", "name")):
        return
    found = objects.get("DeviceClass", _CLASS)
    wanted = {"deviceClassName": _CLASS}
    request = {"name": "channel"} | (
        wanted if found and api_version(found) in ("v1alpha3", "v1beta1") else {"exactly": wanted}
    )
    yield {
        "apiVersion": found["apiVersion"] if found else f"{DRA}/v1",
        "kind": "ResourceClaimTemplate",
        "metadata": {"name": name, "namespace": parts.namespace(domain)},
        # Without the class, the pods can still be tried for all else that they need.
        "spec": {"spec": {"devices": {"requests": [request] if found else []}}},
    }
    if not found:
        raise Undetermined(
            f"the snapshot lacks the DeviceClass {_CLASS}, so it does not show which nodes have a channel"
        )


KINDS = [Kind("ComputeDomain", "resource.nvidia.com", "computedomains", True, {"spec": _SPEC}, makes=_claim_template)]
