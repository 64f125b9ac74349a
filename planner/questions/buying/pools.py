"""The pools that an autoscaler may grow: which nodes it could add to each, and within what limits."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product

from planner.engine.events import NodeAdded
from planner.engine.simulation.new_nodes import INSTANCE_TYPE, new_node
from planner.engine.simulation.state import Simulation
from planner.kube import versions
from planner.kube.accelerators.instance_types import INSTANCE_TYPES, WHOLE_FAMILIES, InstanceType
from planner.kube.kinds import HOSTNAME, ZONE, Obj, dig, labels_of, name_of
from planner.kube.pods import Pod
from planner.kube.quantity import amounts, written
from planner.kube.requests import is_extended
from planner.kube.selectors import REQUIRED, Requirement, Selector, equalities, first_untolerated, requirements
from planner.questions.buying.yard import NodeToCopy, PoolLimit, capacity_of, put_models, size_of
from planner.survey.pools import POOL_LABELS

_NODE_POOL, _CAPACITY_TYPE = "karpenter.sh/nodepool", "karpenter.sh/capacity-type"
_FAMILY = "karpenter.k8s.aws/instance-family"
# Labels that a cloud gives its nodes, so that a pool need not mention them.
_GIVEN = ("karpenter.", "kubernetes.io/", "topology.", "node.kubernetes.io/", "beta.kubernetes.io/")
_GROUP_LABELS = ("alpha.eksctl.io/nodegroup-name", *POOL_LABELS[: POOL_LABELS.index(INSTANCE_TYPE)])
_CLOUDS = {"EC2NodeClass": "aws", "AKSNodeClass": "azure", "GCENodeClass": "gcp"}
_MOST_ZONES = 6


@dataclass(eq=False)
class AutoscaledPool:
    name: str
    hard: dict[str, int]  # its limits; "nodes" counts them
    members: list[str]
    weight: int = 0  # the heavier is tried first
    coming: int = 0  # nodes that are asked for, and have not joined
    sources: list[NodeToCopy] = field(default_factory=list)
    modelled: dict[str, InstanceType] = field(default_factory=dict)  # the sources that come from the table
    rules: Selector = ()
    taints: list[Obj] = field(default_factory=list)
    group: str = ""  # the Cluster Autoscaler's name for it
    # Whether it may add nodes whose hardware is unknown, and whether those may have devices.
    open: bool = False
    open_to_devices: bool = False

    def limits(self, sim: Simulation) -> list[PoolLimit]:
        nodes = sim.cluster.nodes
        own = {source.node for source in self.sources}
        names = self.members + [event.name for event in sim.happened(NodeAdded) if event.like in {*own, *self.members}]
        present = [name for name in names if sim.cluster.present[nodes.row_of[name]]]
        sizes = sim.cluster.memo(capacity_of, dict[str, dict[str, int]])  # a sweep asks after every loss
        if self.hard:
            sizes |= {name: capacity_of(nodes.objects[nodes.row_of[name]]) for name in {*present, *own} - sizes.keys()}
        found = []
        for resource, hard in self.hard.items():
            used = sum(sizes[name].get(resource, 0) for name in present) + self.coming * (resource == "nodes")
            found.append(PoolLimit(self.name, resource, hard, hard - used, {n: sizes[n].get(resource, 0) for n in own}))
        return found

    def might_take(self, pod: Pod) -> bool:
        """Whether it could add a node for the pod of which we know too little."""
        spec = pod.shape.spec
        asked = [name for name, count in pod.shape.requests.items() if count]
        if first_untolerated(self.taints, spec.get("tolerations")):
            return False
        terms = dig(spec, "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms") or [{}]
        wishes = [equalities(spec.get("nodeSelector")) + requirements(t.get("matchExpressions")) for t in terms]
        if not any(all(map(self._allows, each)) for each in wishes):
            return False
        if self.open and (self.open_to_devices or not (pod.claims or any(map(is_extended, asked)))):
            return True
        # The table tells nothing of drivers, NICs, huge pages or larger disks.
        rooms = [each.allocatable for each in self.modelled.values()]
        disk = pod.shape.requests.get("ephemeral-storage", 0)
        return any(pod.claims or not room.keys() >= {*asked} or disk > room["ephemeral-storage"] for room in rooms)

    def _allows(self, wish: Requirement) -> bool:
        if wish.key == HOSTNAME:
            return wish.accepts("")
        if self.group:  # all that is known of it is its name
            return (
                wish.key not in _GROUP_LABELS
                or wish.operator != "In"
                or any(_names(self.group, v) for v in wish.values)
            )
        rules = [rule for rule in self.rules if rule.key == wish.key]
        if not rules:
            return wish.key.startswith(_GIVEN) or wish.accepts(None)
        values = [None, "", *wish.values, *(value for rule in rules for value in rule.values)]
        return any(all(rule.accepts(value) for rule in (wish, *rules)) for value in values)


def autoscaled_pools(sim: Simulation, pool_objects: Iterable[Obj] = ()) -> list[AutoscaledPool]:
    """Call it outside any trial: it indexes a model of each node that a pool could add and lacks."""
    nodes = sim.world.snapshot.of("Node")
    models = list[Obj]()
    written = {name_of(obj): obj for obj in (*sim.objects.of("NodePool"), *pool_objects)}
    pools = [_node_pool(sim, obj, nodes, models) for obj in written.values() if _grows(obj)]
    groups = [group for status in sim.objects.of("AutoscalerStatus") for group in status.get("nodeGroups") or ()]
    pools += _node_groups(groups, nodes)
    put_models(sim, models)
    return pools


def _source(name: str, node: Obj) -> NodeToCopy:
    return NodeToCopy(name, name_of(node), size=size_of(node))


def _one_of_each(nodes: list[Obj]) -> list[Obj]:
    """For each instance type, zone and capacity type, the node with the fewest taints."""
    found: dict[tuple[str | None, ...], Obj] = {}
    for node in sorted(nodes, key=lambda node: (len(dig(node, "spec", "taints") or ()), name_of(node))):
        found.setdefault(tuple(map(labels_of(node).get, (INSTANCE_TYPE, ZONE, _CAPACITY_TYPE))), node)
    return list(found.values())


# Karpenter


def _grows(pool: Obj) -> bool:
    broken = any(
        c.get("type") == "Ready" and c.get("status") == "False" for c in dig(pool, "status", "conditions") or ()
    )
    return not (broken or dig(pool, "spec", "replicas") is not None or dig(pool, "metadata", "deletionTimestamp"))


def _node_pool(sim: Simulation, obj: Obj, nodes: list[Obj], models: list[Obj]) -> AutoscaledPool:
    name = name_of(obj)
    template = dig(obj, "spec", "template") or {}
    members = [node for node in nodes if labels_of(node).get(_NODE_POOL) == name]
    pool = AutoscaledPool(name, amounts(dig(obj, "spec", "limits"), "spec.limits"), [*map(name_of, members)])
    pool.weight = dig(obj, "spec", "weight") or 0
    pool.taints = dig(template, "spec", "taints") or []
    pool.rules = equalities(labels_of(template) | {_NODE_POOL: name}) + requirements(
        dig(template, "spec", "requirements")
    )
    starting = {taint.get("key") for taint in dig(template, "spec", "startupTaints") or ()}
    # A node that lacks a label which the pool asks for is given the benefit of the doubt.
    current = [
        n for n in members if all(r.key not in labels_of(n) or r.accepts(labels_of(n)[r.key]) for r in pool.rules)
    ]
    real = _one_of_each(current)
    kinds = {labels_of(node).get(INSTANCE_TYPE, ""): node for node in real}
    cloud = _CLOUDS.get(dig(template, "spec", "nodeClassRef", "kind"), "")
    pinned = {rule.key: set(rule.values) for rule in pool.rules if rule.operator == "In"}
    listed = [each for each in INSTANCE_TYPES if _offers(pool, each, cloud, pinned.get(INSTANCE_TYPE, set()))]
    known = {*kinds, *(each.name for each in INSTANCE_TYPES)}
    whole = _FAMILY in pinned and pinned[_FAMILY] <= WHOLE_FAMILIES
    pool.open = not (pinned[INSTANCE_TYPE] <= known if INSTANCE_TYPE in pinned else whole)
    pool.open_to_devices = pool.open and (bool(listed) or not _only_plain(pinned))

    table = {each.name: each for each in listed if each.name not in kinds}
    several = len(kinds) + len(table) > 1
    have = {tuple(map(labels_of(node).get, (INSTANCE_TYPE, ZONE, _CAPACITY_TYPE))): node for node in real}
    for kind, place in product((*kinds, *table), _places(pool, nodes, members)):
        label = f"{name}/{kind}" if several else name
        like = have.get((kind, place.get(ZONE), place.get(_CAPACITY_TYPE))) or kinds.get(kind)
        passing = [taint for taint in dig(like, "spec", "taints") or () if taint.get("key") in starting]
        if like and not passing and all(labels_of(like).get(key, value) == value for key, value in place.items()):
            pool.sources.append(_source(label, like))
            continue
        if like and sim.world.devices.hardware.devices_on(sim.cluster.nodes.row_of[name_of(like)]):
            continue  # what its drivers publish is tied to that node
        model_name = re.sub(r"[^a-z0-9]+", "-", "-".join([name, kind, *place.values()]).lower())
        model = new_node(like, like, model_name, place) if like else _from_table(sim, table[kind], model_name, place)
        model["metadata"]["labels"] = {key: min(values) for key, values in pinned.items() if values} | labels_of(model)
        models.append(model | {"spec": {"taints": pool.taints}})
        pool.sources.append(_source(label, model))
        if not like:
            pool.modelled[model_name] = table[kind]
    pool.sources = list(dict.fromkeys(pool.sources))
    return pool


def _offers(pool: AutoscaledPool, kind: InstanceType, cloud: str, named: set[str]) -> bool:
    about = [rule for rule in pool.rules if rule.key in kind.labels or "/instance-" in rule.key or "/sku-" in rule.key]
    return (kind.cloud == cloud or kind.name in named) and all(r.accepts(kind.labels.get(r.key)) for r in about)


def _only_plain(pinned: dict[str, set[str]]) -> bool:
    """Whether it is held to AWS' general, compute, memory and burstable types."""
    names = next(
        (pinned[k] for k in (INSTANCE_TYPE, _FAMILY, "karpenter.k8s.aws/instance-category") if k in pinned), ()
    )
    return bool(names) and all(re.match(r"[cmrt](\d|$)", name) for name in names)


def _places(pool: AutoscaledPool, nodes: list[Obj], members: list[Obj]) -> Iterator[dict[str, str]]:
    """Each zone and capacity type that it may use. Unless it names its zones, they are the cluster's."""

    def allowed(key: str, usual: set[str]) -> list[str]:
        rules = [rule for rule in pool.rules if rule.key == key]
        named = {value for rule in rules if rule.operator == "In" for value in rule.values}
        return sorted(value for value in named or usual if all(rule.accepts(value) for rule in rules))[:_MOST_ZONES]

    zones = allowed(ZONE, {labels_of(node)[ZONE] for node in nodes if ZONE in labels_of(node)})
    capacities = allowed(
        _CAPACITY_TYPE, {"on-demand", *(labels_of(n).get(_CAPACITY_TYPE, "on-demand") for n in members)}
    )
    for zone, capacity in product(zones or [""], capacities):
        yield ({ZONE: zone} if zone else {}) | {_CAPACITY_TYPE: capacity}


def _from_table(sim: Simulation, kind: InstanceType, name: str, place: dict[str, str]) -> Obj:
    status: Obj = {
        part: {resource: written(resource, count) for resource, count in room.items()}
        for part, room in (("capacity", kind.capacity), ("allocatable", kind.allocatable))
    }
    status["nodeInfo"] = {"kubeletVersion": f"v{versions.show(sim.cluster.version)}.0", "operatingSystem": "linux"}
    metadata = {"name": name, "labels": kind.labels | place | {HOSTNAME: name}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status}


# The Cluster Autoscaler


def _node_groups(groups: list[Obj], nodes: list[Obj]) -> Iterator[AutoscaledPool]:
    """Its report does not say which nodes are whose, so they are matched by name, or else by their pool's label."""
    names = [group.get("name", "").rpartition("/")[2].removesuffix("-grp") for group in groups]
    members: dict[str, list[Obj]] = {name: [] for name in names}
    by_pool: dict[tuple[str, str], list[str]] = {}
    pools = {_pool_label(node) for node in nodes} - {""}
    # A group goes with the longest pool name that is in its own: eks-gpu-spot-1a2b is not of the pool gpu.
    pool_of = {name: max((pool for pool in pools if _names(name, pool)), key=len, default="") for name in names}
    for node in nodes:
        key = (_pool_label(node), labels_of(node).get(ZONE, ""))
        if key not in by_pool:
            own = [name for name in names if key[0] and pool_of[name] == key[0]]
            by_pool[key] = [name for name in own if key[1] and key[1] in name] or own
        named = [name for name in names if name and name_of(node).startswith((f"{name}-", f"{name}0"))]
        if found := sorted(named, key=len, reverse=True) or by_pool[key]:
            sized = [name for name in found if groups[names.index(name)].get("target")]
            members[(sized or found)[0]].append(node)
    for name, group in zip(names, groups, strict=True):
        own = members[name]
        if group.get("health") != "Unhealthy" and group.get("scaleUp") != "Backoff":
            label = (_pool_label(own[0]) if own else "") or name
            pool = AutoscaledPool(label, {"nodes": group.get("maxSize") or 0}, [*map(name_of, own)], group=name)
            # Nodes that are on their way count as added, since they are not in the snapshot.
            pool.sources = [_source(label, node) for node in _one_of_each(own)]
            pool.open = pool.open_to_devices = not own
            pool.coming = 0 if own else group.get("target") or 0
            yield pool


def _pool_label(node: Obj) -> str:
    return next((labels_of(node)[key] for key in _GROUP_LABELS if labels_of(node).get(key)), "")


def _names(group: str, pool: str) -> bool:
    return bool(re.search(rf"(^|[-_.]){re.escape(pool)}($|[-_.])", group))
