"""What admission does to a job's pods: they get their flavors' selectors and tolerations, and their domain."""

from planner.engine.cluster.state import Cluster
from planner.engine.kueue.jobs import Domain, PartGrant, PodKind, QuotaGrant
from planner.engine.kueue.membership import POD_SET_LABEL
from planner.engine.kueue.queues import Flavor
from planner.engine.kueue.reasons import QueueReason
from planner.engine.kueue.state import Kueue
from planner.engine.kueue.topology import UNCONSTRAINED
from planner.kube.kinds import HOSTNAME, Obj, dig
from planner.kube.kinds.kueue import KUEUE
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod, shared_labels, shared_shape


def steered(pod: Pod, part: PartGrant, flavors: dict[str, Flavor], domain: Domain = ()) -> Pod:
    spec = dict(pod.shape.spec)
    selector = dict(spec.get("nodeSelector") or {})
    tolerations = list(spec.get("tolerations") or ())
    for flavor in _flavors_of(part, flavors):
        selector |= flavor.labels
        tolerations += [each for each in flavor.tolerations if each not in tolerations]
    if part.placed:
        selector |= dict(zip(part.placed.levels, domain, strict=False))
        pod = pod.replace(metadata=pod.metadata | {"annotations": {UNCONSTRAINED: "true"} | pod.annotations})
    gates = [gate for gate in spec.get("schedulingGates") or () if not gate.get("name", "").startswith(f"{KUEUE}/")]
    spec = _with(spec, nodeSelector=selector, tolerations=tolerations, schedulingGates=gates)
    return pod.replace(shape=shared_shape(spec), labels=shared_labels(pod.labels | {POD_SET_LABEL: part.name}))


def unsteered(pod: Pod, part: PartGrant, flavors: dict[str, Flavor]) -> Pod:
    """As it was before it was given `part`."""
    spec = pod.shape.spec
    written = part.pods.placement
    given = _flavors_of(part, flavors)
    keys = {key for flavor in given for key in (*flavor.labels, *flavor.levels)}
    added = [each for flavor in given for each in flavor.tolerations if each not in written.get("tolerations", ())]
    selector = {key: value for key, value in (spec.get("nodeSelector") or {}).items() if key not in keys}
    tolerations = [each for each in spec.get("tolerations") or () if each not in added]
    spec = _with(spec, nodeSelector=selector | written.get("nodeSelector", {}), tolerations=tolerations)
    return pod.replace(shape=shared_shape(spec))


def without_flavors(spec: Obj, objects: ObjectSet) -> Obj:
    """A running pod's spec, less whatever any flavor could have added to it."""
    flavors = [obj.get("spec") or {} for obj in objects.of("ResourceFlavor")]
    if not flavors:
        return spec
    keys = {key for flavor in flavors for key in flavor.get("nodeLabels") or ()}
    keys |= {level.get("nodeLabel") for obj in objects.of("Topology") for level in dig(obj, "spec", "levels") or ()}
    added = [each for flavor in flavors for each in flavor.get("tolerations") or ()]
    selector = {key: value for key, value in (spec.get("nodeSelector") or {}).items() if key not in keys}
    return _with(spec, nodeSelector=selector, tolerations=[t for t in spec.get("tolerations") or () if t not in added])


def seats(part: PartGrant) -> list[Domain]:
    """One for each pod, in the order that pods are given them."""
    return [d for d, pods in part.placed.domains.items() for _ in range(pods)] if part.placed else [()] * part.size


def seat_of(pod: Pod, part: PartGrant, cluster: Cluster) -> Domain:
    row = cluster.row_of_pod.get(pod.key)
    labels = (pod.shape.spec.get("nodeSelector") or {}) if row is None else cluster.nodes.labels[row]
    return tuple(labels.get(level, "") for level in part.placed.levels) if part.placed else ()


def with_other_node(kueue: Kueue, grant: QuotaGrant, lost: Domain, cluster: Cluster) -> QuotaGrant | None:
    """The grant with one node's pods moved elsewhere, inside the domain that they must share with the rest."""
    nodes = cluster.nodes
    parts = list(grant.parts)
    labels = next((each for each in nodes.labels if each.get(HOSTNAME) == lost[0]), {})
    moving = []
    for part in parts:
        if part.placed and (count := part.placed.domains.get(lost)):
            request, levels = part.pods.topology, kueue.setup.flavors[part.placed.flavor].levels
            shared = [request.level] if request and request.style == "required" and count < part.size else []
            slices = request.slices if request else ()
            shared += [level for level, size in slices if count % size]
            depth = max((levels.index(level) + 1 for level in shared if level in levels), default=0)
            within = {key: labels.get(key, "") for key in levels[:depth]}
            selector = part.pods.placement.get("nodeSelector", {}) | within
            whole = tuple((level, size) for level, size in slices if not count % size)
            request = request and request._replace(slices=whole, group="")
            pods = PodKind(part.pods.requests, {}, part.pods.placement | {"nodeSelector": selector}, request)
            moving.append((part.placed.flavor, PartGrant(part.name, pods, count, part.flavors)))
    found = kueue.ledger.topologies.place(moving)
    if isinstance(found, QueueReason):
        return None
    for index, part in enumerate(parts):
        if part.placed and part.name in found:
            domains = {domain: pods for domain, pods in part.placed.domains.items() if domain != lost}
            domains |= {domain: domains.get(domain, 0) + pods for domain, pods in found[part.name].domains.items()}
            parts[index] = part._replace(placed=part.placed._replace(domains=domains))
    return grant._replace(parts=tuple(parts))


def _flavors_of(part: PartGrant, flavors: dict[str, Flavor]) -> list[Flavor]:
    names = dict.fromkeys(part.flavors.values())
    return [flavors[name] for name in names if name in flavors]


def _with(spec: Obj, **fields: object) -> Obj:
    """An empty field is left out."""
    return {name: value for name, value in (spec | fields).items() if value or name not in fields}
