"""NVIDIA's ComputeDomain, which makes the claim template for its workload's IMEX channels."""

from collections.abc import Iterator

from planner.kube.fields import text
from planner.kube.meta import DRA, Obj, api_version, dig
from planner.kube.record import Kind, Lookup, Undetermined
from planner.kube.workloads import parts
from planner.kube.written import claim_template

_CLASS = "compute-domain-default-channel.nvidia.com"
_SPEC = {"numNodes": int, "channel": {"allocationMode": str, "resourceClaimTemplate": text("name")}}


def _claim_template(domain: Obj, objects: Lookup) -> Iterator[Obj]:
    if not (name := dig(domain, "spec", "channel", "resourceClaimTemplate", "name")):
        return
    found = objects.get("DeviceClass", _CLASS)
    wanted = {"deviceClassName": _CLASS}
    is_flat = found and api_version(found) in ("v1alpha3", "v1beta1")
    request = {"name": "channel"} | (wanted if is_flat else {"exactly": wanted})
    api = found["apiVersion"] if found else f"{DRA}/v1"
    # Without the class, the pods can still be tried for all else that they need.
    yield claim_template(api, name, parts.namespace(domain), {"devices": {"requests": [request] if found else []}})
    if not found:
        raise Undetermined(
            f"the snapshot lacks the DeviceClass {_CLASS}, so it does not show which nodes have a channel"
        )


KINDS = [Kind("ComputeDomain", "resource.nvidia.com", "computedomains", True, {"spec": _SPEC}, makes=_claim_template)]
