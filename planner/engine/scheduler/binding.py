"""How an unbound volume claim gets a volume: an existing one that suits it, or a newly provisioned one."""

from fractions import Fraction

from planner.engine.cluster.nodes import Mask
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.volumes import class_name, driver_of, node_driver
from planner.kube.kinds import ZONE, Obj, dig, labels_of, name_of, namespace_of
from planner.kube.quantity import parse
from planner.kube.selectors import Requirement, label_selector, matches


def wanted_size(claim: Obj) -> Fraction:
    return parse(dig(claim, "spec", "resources", "requests", "storage") or 0)


def reach(cluster: Cluster, volume: Obj) -> Mask:
    return cluster.nodes.selected(dig(volume, "spec", "nodeAffinity", "required"))


def suitable_volumes(cluster: Cluster, claim: Obj) -> list[Obj]:
    """Smallest first. A volume that is set aside for this claim is the only choice."""
    spec = claim.get("spec") or {}
    wanted = wanted_size(claim)
    found = []
    selector = label_selector(spec.get("selector") or {})
    for volume in cluster.objects.of("PersistentVolume"):
        held = volume.get("spec") or {}
        owner = held.get("claimRef")
        if owner and (owner.get("namespace"), owner.get("name")) != (namespace_of(claim), name_of(claim)):
            continue
        size = parse(dig(held, "capacity", "storage") or 0)
        same_mode = (held.get("volumeMode") or "Filesystem") == (spec.get("volumeMode") or "Filesystem")
        same_attributes = held.get("volumeAttributesClassName") == spec.get("volumeAttributesClassName")
        usable = class_name(volume) == class_name(claim) and not dig(volume, "metadata", "deletionTimestamp")
        if size < wanted or not (same_mode and same_attributes and usable):
            continue
        if owner:
            return [volume]
        available = dig(volume, "status", "phase") in (None, "Available")
        modes = set(spec.get("accessModes") or ()) <= set(held.get("accessModes") or ())
        if available and modes and matches(selector, labels_of(volume)):
            found.append((size, name_of(volume), volume))
    return [volume for _, _, volume in sorted(found, key=lambda entry: entry[:2])]


def can_provision(storage_class: Obj | None) -> bool:
    return dig(storage_class, "provisioner") not in (None, "", "kubernetes.io/no-provisioner")


def allowed_nodes(cluster: Cluster, storage_class: Obj) -> Mask:
    terms = storage_class.get("allowedTopologies")
    mask = cluster.nodes.none() if terms else cluster.nodes.all()
    for term in terms or ():
        listed = term.get("matchLabelExpressions") or ()
        selector = tuple(Requirement(entry.get("key", ""), "In", tuple(entry.get("values") or ())) for entry in listed)
        mask |= cluster.nodes.matching(selector or None)
    return mask


def _capacities(cluster: Cluster, storage_class: Obj) -> list[Obj] | None:
    """None unless the driver reports its capacity."""
    if not dig(cluster.objects.get("CSIDriver", storage_class.get("provisioner") or ""), "spec", "storageCapacity"):
        return None
    listed = cluster.objects.of("CSIStorageCapacity")
    return [capacity for capacity in listed if capacity.get("storageClassName") == name_of(storage_class)]


def _holds(capacity: Obj, size: Fraction, earlier: Fraction = Fraction(0)) -> bool:
    largest = capacity.get("maximumVolumeSize") or capacity.get("capacity")
    total = capacity.get("capacity")
    return bool(largest) and parse(largest) >= size and not (earlier and total and parse(total) < earlier + size)


def nodes_with_space(cluster: Cluster, claim: Obj, storage_class: Obj, earlier: Fraction) -> Mask:
    """`earlier` is what the same pod's other new volumes of this class take."""
    capacities = _capacities(cluster, storage_class)
    if capacities is None:
        return cluster.nodes.all()
    mask = cluster.nodes.none()
    size = wanted_size(claim)
    for capacity in capacities:
        if _holds(capacity, size, earlier):
            mask |= cluster.nodes.matching(label_selector(capacity.get("nodeTopology")))
    return mask


def use_space(cluster: Cluster, claim: Obj, row: int) -> None:
    """Report the capacity as the driver would once it has made the claim's volume."""
    size = wanted_size(claim)
    for capacity in _capacities(cluster, cluster.objects.get("StorageClass", class_name(claim)) or {}) or ():
        serves = matches(label_selector(capacity.get("nodeTopology")), cluster.nodes.labels[row])
        if serves and _holds(capacity, size):
            if capacity.get("capacity"):
                left = max(parse(capacity["capacity"]) - size, Fraction(0))
                largest = min(parse(capacity.get("maximumVolumeSize") or capacity["capacity"]), left)
                cluster.put(capacity | {"capacity": str(int(left)), "maximumVolumeSize": str(int(largest))})
            return


def provisioned(cluster: Cluster, claim: Obj, row: int) -> Obj:
    """The volume that the driver would make: in the node's topology as the driver reports it, else in its zone."""
    driver = driver_of(cluster.objects, claim)
    labels = cluster.nodes.labels[row]
    entry = node_driver(cluster.objects, cluster.nodes.names[row], driver)
    keys = (entry.get("topologyKeys") or ()) if entry else (ZONE,)
    spec: Obj = {"csi": {"driver": driver}, "storageClassName": class_name(claim)}
    if pinned := [{"key": key, "operator": "In", "values": [labels[key]]} for key in keys if key in labels]:
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [{"matchExpressions": pinned}]}}
    name = f"provisioned/{namespace_of(claim)}/{name_of(claim)}"
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}


def bind(cluster: Cluster, claim: Obj, volume: Obj) -> None:
    owner = {"namespace": namespace_of(claim), "name": name_of(claim)}
    bound = {"status": {"phase": "Bound"}}
    cluster.put(volume | {"spec": (volume.get("spec") or {}) | {"claimRef": owner}} | bound)
    cluster.put(claim | {"spec": (claim.get("spec") or {}) | {"volumeName": name_of(volume)}} | bound)
