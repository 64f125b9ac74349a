"""Drafts to start from, written for the snapshot at hand."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from planner.inventory import selectors as inventory
from planner.inventory.models import Snapshot
from planner.kube.devices.aliases import PCIE_ROOT
from planner.kube.kinds import OCM, Obj, dig, name_of, namespace_of
from planner.kube.written import changes_object
from planner.scenarios import claims
from planner.scenarios.claims import ClaimSketch, Request
from planner.scenarios.offers import DevicesOnOffer
from planner.sources.writing import dump_yaml_documents

NETWORKS, NETWORK_RESOURCE = "k8s.v1.cni.cncf.io/networks", "k8s.v1.cni.cncf.io/resourceName"


class Example(NamedTuple):
    key: str
    title: str
    description: str
    draft: str


def for_snapshot(snapshot: Snapshot) -> list[Example]:
    """The most telling first. There is always at least one."""
    offer = DevicesOnOffer(snapshot)
    pending = f"An empty draft tries the {snapshot.pending_count:,} that are waiting now."
    return [
        *_claims(offer),
        *_plain_workloads(offer),
        *_changes(snapshot),
        *_placement(snapshot),
        Example("pending", "Why are pods pending?", pending if snapshot.pending_count else "None is, just now.", ""),
    ]


def _example(key: str, title: str, description: str, *objects: Obj) -> Example:
    return Example(key, title, description, dump_yaml_documents(objects))


def _claims(offer: DevicesOnOffer) -> Iterator[Example]:
    if not (usable := [name for name, count in offer.classes.items() if count.devices]):
        return
    first, version = usable[0], offer.catalog.version
    request = Request("gpu" if offer.category(first) == "gpu" else "device", first)
    replicas = "2" if (offer.classes[first].free or 0) > 1 else "1"
    one = ClaimSketch("example", [request], replicas=replicas, tolerated=offer.taints)
    yield _example(
        "claim", "A device for each pod", f"A Deployment that claims {first}.", *claims.manifests(one, version)
    )
    nics = (name for name in usable[1:] if offer.category(name) == "nic" and offer.category(first) == "gpu")
    if nic := next((name for name in nics if PCIE_ROOT in offer.shared_attributes([first, name])), None):
        pair = replace(one, name="aligned", requests=[request, Request("nic", nic)], match_attribute=PCIE_ROOT)
        description = f"{first} and {nic}, on one PCIe root."
        yield _example("aligned", "A GPU beside a NIC", description, *claims.manifests(pair, version))


def _plain_workloads(offer: DevicesOnOffer) -> Iterator[Example]:
    summary = offer.snapshot.typed_summary
    if not summary.totals.nodes:
        return
    shape = ClaimSketch("example", [], tolerated=offer.taints)
    stocks = [stock for stock in summary.totals.devices if stock.source == "plugin" and stock.free]
    device = {stocks[0].driver: "1"} if stocks else {}
    if device:
        resources = {"requests": claims.requests_of(shape), "limits": device}
        workload = claims.workload(replace(shape, replicas="2" if stocks[0].free > 1 else "1"), resources)
        yield _example("plugin", "A device plugin's resource", f"One {stocks[0].driver} for each pod.", workload)
    if summary.numa:
        yield _pinned(offer, device)
    web = ClaimSketch("web", [], replicas="6", cpu="250m", memory="256Mi")
    workload = claims.workload(web, {"requests": claims.requests_of(web)})
    yield _example("deployment", "A plain Deployment", "Six small replicas, without devices.", workload)


def _pinned(offer: DevicesOnOffer, device: dict[str, str]) -> Example:
    """On an SR-IOV network if the cluster has one: the attachment, and not a limit, is how such pods ask for a VF."""
    kind = "NetworkAttachmentDefinition"
    networks = inventory.cluster_objects(offer.snapshot, [kind]).of(kind)
    network = next((obj for obj in networks if dig(obj, "metadata", "annotations", NETWORK_RESOURCE)), None)
    limits = {"cpu": "4", "memory": "4Gi"} | ({} if network else device)
    pod = claims.workload(ClaimSketch("pinned", [], workload="Pod", tolerated=offer.taints), {"limits": limits})
    if network is None:
        return _example("pinned", "A pinned pod", "Four exclusive CPUs. Will the kubelet admit it?", pod)
    pod["metadata"] |= {"namespace": namespace_of(network), "annotations": {NETWORKS: name_of(network)}}
    description = f"Four exclusive CPUs and a VF on {name_of(network)}. Will the kubelet admit it?"
    return _example("pinned", "A pinned SR-IOV pod", description, pod)


def _changes(snapshot: Snapshot) -> Iterator[Example]:
    busiest = snapshot.nodes.filter(state="ready").order_by("-gpus_used", "-pods", "name")
    if node := busiest.values_list("name", flat=True).first():
        drain = changes_object([{"drain": {"nodes": [node]}}])
        yield _example("drain", "Drain a node", f"Where would the pods of {node} go?", drain)
        if snapshot.pending_count:
            add = changes_object([{"addNodes": {"like": node, "count": 2}}])
            yield _example("add", "Add nodes", f"Would two more like {node} help?", add)


def _placement(snapshot: Snapshot) -> Iterator[Example]:
    kind = "ManagedClusterSetBinding"
    if bindings := inventory.cluster_objects(snapshot, [kind]).of(kind):
        metadata = {"name": "example", "namespace": namespace_of(bindings[0])}
        placement = {"apiVersion": f"{OCM}/v1beta1", "kind": "Placement", "metadata": metadata}
        description = "Which cluster would this hub choose?"
        yield _example("placement", "A Placement", description, placement | {"spec": {"numberOfClusters": 1}})
