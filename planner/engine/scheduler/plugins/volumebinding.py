"""VolumeBinding: bound volumes must be reachable from the node, and waiting claims must find or get one there."""

from collections.abc import Iterable
from fractions import Fraction

from msgspec.structs import replace

from planner.engine.cluster.nodes import Mask
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler import binding
from planner.engine.scheduler.framework import Change, Failure, Plugin, Rule, Unknown, Unschedulable
from planner.engine.scheduler.volumes import claim_names, claims_of, class_name, driver_of, node_driver, volume_of
from planner.kube.admission import is_drafted
from planner.kube.kinds import ZONE, Obj, dig, name_of
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod
from planner.kube.selectors import requirements, show_selector

_NO_VOLUME = "node(s) didn't find available persistent volumes to bind"
_NO_SPACE = "node(s) did not have enough free storage"


class VolumeBinding(Plugin):
    name = "VolumeBinding"
    unblocked_by = {
        Change.VOLUME_CHANGED: "the claim is bound, or a suitable volume appears",
        Change.NODE_ADDED: "a node is added where the volume is",
    }

    def rule_for(self, pod: Pod) -> Rule | None:
        return _Rule(self.cluster) if claim_names(pod) else None


class _Rule(Rule):
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.refusals: list[Failure] = []
        # For each waiting claim, the volumes that it would take and on which nodes. Elsewhere it is provisioned.
        self.waiting: list[tuple[Obj, list[tuple[Obj, Mask]]]] = []

    def begin(self, pod: Pod) -> None:
        objects, waiting = self.cluster.objects, []
        self.refusals, self.waiting = [], []
        claims = claims_of(objects, pod)
        for claim in claims:
            name = name_of(claim)
            if dig(claim, "status", "phase") == "Lost":
                lost = dig(claim, "spec", "volumeName")
                raise Unschedulable(f'persistentvolumeclaim "{name}" bound to non-existent persistentvolume "{lost}"')
            if dig(claim, "metadata", "deletionTimestamp"):
                raise Unschedulable(f'persistentvolumeclaim "{name}" is being deleted')
        for claim in claims:
            named = dig(claim, "spec", "volumeName")
            mode = dig(objects.get("StorageClass", class_name(claim)), "volumeBindingMode")
            if named and _is_bound(claim):
                self._check_bound(claim, volume_of(objects, claim))
            elif not named and mode == "WaitForFirstConsumer":
                waiting.append(claim)
            elif not named and is_drafted(claim):
                self._bind_at_once(claim)
            else:
                raise _unbound(objects, claim)
        taken: dict[str, Mask] = {}
        first = len(self.refusals)
        refused = self.cluster.nodes.none()
        for claim in sorted(waiting, key=lambda claim: (not _selected_node(claim), binding.wanted_size(claim))):
            self._check_waiting(claim, taken)
        # A node gives the reason of only the first waiting claim that it cannot serve.
        for index, refusal in enumerate(self.refusals[first:], first):
            self.refusals[index] = replace(refusal, nodes=refusal.nodes & ~refused)
            refused = refused | refusal.nodes

    def _check_bound(self, claim: Obj, volume: Obj | None) -> None:
        if volume is None:
            reason = "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"
            self.refusals.append(
                Failure(reason, self.cluster.nodes.all(), code="volume-missing", subject=name_of(claim))
            )
            return
        newer = self.cluster.version >= (1, 33)
        reason = "didn't match PersistentVolume's node affinity" if newer else "had volume node affinity conflict"
        terms = dig(volume, "spec", "nodeAffinity", "required", "nodeSelectorTerms") or ()
        places = (requirements(t.get("matchExpressions")) + requirements(t.get("matchFields")) for t in terms)
        detail = (
            f"The volume of claim {name_of(claim)} is reached only from {'; or '.join(map(show_selector, places))}."
        )
        far = ~binding.reach(self.cluster, volume)
        self.refusals.append(Failure(f"node(s) {reason}", far, False, detail, "volume-reach", name_of(claim)))

    def _bind_at_once(self, claim: Obj) -> None:
        """A new claim of an Immediate class gets its volume before the scheduler sees the pod."""
        objects = self.cluster.objects
        if volumes := binding.suitable_volumes(self.cluster, claim):
            self._check_bound(claim, volumes[0])
            self.waiting.append((claim, [(volumes[0], self.cluster.nodes.all())]))
            return
        if not binding.can_provision(objects.get("StorageClass", class_name(claim))):
            raise _unbound(objects, claim)
        nodes = self.cluster.nodes
        driver = driver_of(objects, claim)
        entries = [entry for name in nodes.names if (entry := node_driver(objects, name, driver))]
        keys = {key for entry in entries for key in entry.get("topologyKeys") or ()} if entries else {ZONE}
        if split := sorted(key for key in keys if len(nodes.domains(key).values) > 1):
            raise Unknown(
                f"class {class_name(claim)} provisions claim {name_of(claim)} before the pod is scheduled, in a "
                f"{split[0]} that its driver chooses; a WaitForFirstConsumer class would follow the pod"
            )
        self.waiting.append((claim, []))

    def _check_waiting(self, claim: Obj, taken: dict[str, Mask]) -> None:
        nodes, choices = self.cluster.nodes, []
        unserved = nodes.all()
        if selected := _selected_node(claim):
            unserved = nodes.named([selected])
            detail = f"{name_of(claim)} is being made on {selected}."
            self.refusals.append(Failure(_NO_VOLUME, ~unserved, False, detail, "volume-reach", name_of(claim)))
        if not selected:
            for volume in binding.suitable_volumes(self.cluster, claim):
                others = taken.get(name_of(volume), nodes.none())
                served = unserved & binding.reach(self.cluster, volume) & ~others
                if served.any():
                    choices.append((volume, served))
                    taken[name_of(volume)], unserved = others | served, unserved & ~served
        self.waiting.append((claim, choices))
        storage_class = self.cluster.objects.get("StorageClass", class_name(claim)) or {}
        allowed = nodes.none()
        if binding.can_provision(storage_class):
            allowed = binding.allowed_nodes(self.cluster, storage_class)
            new = (other for other, found in self.waiting[:-1] if not found and class_name(other) == class_name(claim))
            earlier = sum(map(binding.wanted_size, new), Fraction(0))
            space = binding.nodes_with_space(self.cluster, claim, storage_class, earlier)
            detail = f"Class {class_name(claim)} reports too little capacity there for claim {name_of(claim)}."
            full = unserved & allowed & ~space
            self.refusals.append(Failure(_NO_SPACE, full, False, detail, "volume-space", name_of(claim)))
        detail = f"Class {class_name(claim)} has no free volume there for claim {name_of(claim)}, and cannot make one."
        self.refusals.append(Failure(_NO_VOLUME, unserved & ~allowed, False, detail, "volume-missing", name_of(claim)))

    def filter(self, pod: Pod, candidates: Mask) -> Mask:
        for refusal in self.refusals:
            candidates = candidates & ~refusal.nodes
        return candidates

    def failures(self, pod: Pod, failed: Mask) -> Iterable[Failure]:
        return (replace(refusal, nodes=refusal.nodes & failed) for refusal in self.refusals)

    def unequipped(self, pod: Pod) -> Mask:
        return ~self.filter(pod, self.cluster.nodes.all())

    def reserve(self, pod: Pod, row: int) -> None:
        for claim, choices in self.waiting:
            volume = next((volume for volume, served in choices if served[row]), None)
            if volume is None:
                binding.use_space(self.cluster, claim, row)
            binding.bind(self.cluster, claim, volume or binding.provisioned(self.cluster, claim, row))


def _unbound(objects: ObjectSet, claim: Obj) -> Unschedulable:
    name = name_of(claim)
    wanted = class_name(claim)
    storage_class = objects.get("StorageClass", wanted)
    if named := dig(claim, "spec", "volumeName"):
        why = f"It names the volume {named}, to which it is not bound yet."
    elif not wanted:
        default = dig(claim, "spec", "storageClassName") is None
        no_default = "the snapshot has no default one, " if default else ""
        why = f"It names no StorageClass, {no_default}and no free volume suits it."
    elif storage_class is None:
        why = f"Its StorageClass, {wanted}, does not exist."
    elif binding.can_provision(storage_class):
        why = f"{storage_class['provisioner']} has not made its volume."
    else:
        why = f"Its StorageClass, {wanted}, makes no volumes, and no free one suits it."
    cause = f"wait for the volume claim {name}, which is not bound"
    return Unschedulable(
        "pod has unbound immediate PersistentVolumeClaims", cause, f"Claim {name} has no volume. {why}"
    )


def _selected_node(claim: Obj) -> str:
    return dig(claim, "metadata", "annotations", "volume.kubernetes.io/selected-node") or ""


def _is_bound(claim: Obj) -> bool:
    """Of a claim that names its volume. One without a status is taken as the volume controller would leave it."""
    completed = dig(claim, "metadata", "annotations", "pv.kubernetes.io/bind-completed")
    return bool(completed) or dig(claim, "status", "phase") != "Pending"
