"""Deployments: move replicas from the old ReplicaSets to the one with the current template."""

from dataclasses import dataclass
from functools import cached_property

from planner.engine.cluster.owners import TEMPLATE_HASH, Ref
from planner.engine.controllers.base import RollingController
from planner.engine.controllers.replica_set import replicas_of
from planner.engine.events import Tally
from planner.engine.simulation.families import Family
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import Obj, annotations_of, dig, with_field
from planner.kube.quantity import share_of

_SCALED_FOR = "deployment.kubernetes.io/desired-replicas"
_SCALED_UNDER = "deployment.kubernetes.io/max-replicas"


@dataclass
class _Set:
    """One of the Deployment's ReplicaSets."""

    ref: Ref
    label: str
    family: Family
    replicas: int
    scaled_for: int  # the Deployment's replicas when it was last scaled
    scaled_under: int  # and those with the surge


class DeploymentController(RollingController):
    def __init__(self, sim: Simulation, ref: Ref) -> None:
        super().__init__(sim, ref)
        self._obj: Obj = {}  # as it was last reconciled
        self._wanted = self._surge = self._unavailable = 0
        self._moved = False  # whether this pass has scaled a set
        self._template: Obj | None = None
        self._label = ""  # of that template's pods

    def reconcile(self) -> None:
        obj, self._moved = self.object, False
        if obj is None or not (self.drafted or self._is_rolling()):
            return
        self._obj = obj
        self._wanted = replicas_of(obj)
        self._surge, self._unavailable = _fenceposts(obj)
        for each in self._sets:
            if self.drafted and each.replicas and self._is_as_imported(each.ref):
                self._store(each)  # so that it makes the pods that it lacks, and has a template if the dump has none
        if dig(obj, "spec", "paused") or any(each.replicas and each.scaled_for != self._wanted for each in self._sets):
            self._rescale()
        elif dig(obj, "spec", "strategy", "type") == "Recreate":
            self._recreate()
        elif new := self._new_set():
            self._roll(new)
        if self._moved:
            self.sim.wake(self.ref)

    def tally(self) -> Tally | None:
        if (obj := self.object) is None:
            return None
        new = self._current(obj)
        exists = self.sim.quotas.exists
        updated, starting = (new.family.ready, len(new.family.unready)) if new else (0, 0)
        others = [each.family for each in self._sets if each is not new]
        old = sum(family.ready + sum(map(exists, family.unready.values())) for family in others)
        return Tally(replicas_of(obj), updated, starting, old, updated == replicas_of(obj) and not (starting or old))

    def _is_as_imported(self, ref: Ref) -> bool:
        return ref.find(self.sim.objects) is ref.find(self.sim.world.snapshot)

    def _is_rolling(self) -> bool:
        families = self.sim.families
        return sum(bool(families.of(child).pods) for child in families.children_of(self.ref)) > 1

    @cached_property
    def _sets(self) -> list[_Set]:
        """Oldest first."""
        sim = self.sim
        stored = self.ref.find(self.sim.world.snapshot)
        found = []
        for child in sim.families.children_of(self.ref):
            if child.kind != "ReplicaSet":
                continue
            obj = child.find(sim.objects)
            family = sim.families.of(child)
            replicas = replicas_of(obj) if obj else len(family.pods)
            marks = annotations_of(obj or {})
            scaled_for = _number(marks.get(_SCALED_FOR), replicas_of(stored or self.object))
            scaled_under = _number(marks.get(_SCALED_UNDER), scaled_for + _fenceposts(stored or {})[0])
            label = self._revisions.label_of_child(child)
            if template := dig(obj, "spec", "template"):
                self._revisions.templates[label] = template
            is_new = obj and not child.find(sim.world.snapshot)
            born = dig(obj, "metadata", "creationTimestamp") or ("~" if is_new else "")  # "~" sorts after any time
            found.append((born, child.name, _Set(child, label, family, replicas, scaled_for, scaled_under)))
        return [each for _, _, each in sorted(found, key=lambda entry: entry[:2])]

    def _current(self, obj: Obj) -> _Set | None:
        sets, template = self._sets, obj["spec"]["template"]
        if self._template is not template:
            self._template = template
            self._label = self._revisions.labels_for(template)[0]
        return next((each for each in sets if each.label == self._label), None)

    def _new_set(self) -> _Set | None:
        """None if a quota refuses it."""
        if (found := self._current(self._obj)) is None:
            ref = Ref("ReplicaSet", self.ref.namespace, f"{self.ref.name}-{self._label}")
            counted = {"apiVersion": "apps/v1", "kind": ref.kind, "metadata": {"namespace": ref.namespace}}
            if excess := self.drafted and self.sim.quotas.charge_object(counted):
                self.sim.note("not-created", f"a ReplicaSet for {self.ref.title}", str(excess))
                return None
            found = _Set(ref, self._label, self.sim.families.of(ref), 0, self._wanted, 0)
            self._sets.append(found)
        return found

    def _scale(self, each: _Set, replicas: int) -> None:
        if (each.replicas, each.scaled_for) != (replicas, self._wanted):
            each.replicas, each.scaled_for, each.scaled_under = replicas, self._wanted, self._wanted + self._surge
            self._store(each)
            self._moved = True

    def _store(self, each: _Set) -> None:
        obj = each.ref.find(self.sim.objects)
        if obj is None:
            pod = next(iter(each.family.pods.values()), None)
            mark = pod.labels.get(TEMPLATE_HASH, each.label) if pod else each.label
            template = self._revisions.templates.get(each.label)
            if template is None and pod:  # all that is known of an old template is a pod that it made
                template = {"metadata": {"labels": dict(pod.labels)}, "spec": pod.shape.spec | pod.own_spec}
            spec = {
                "selector": with_field(dig(self._obj, "spec", "selector"), ("matchLabels", TEMPLATE_HASH), mark),
                "template": with_field(template, ("metadata", "labels", TEMPLATE_HASH), mark),
            }
            metadata = {
                "name": each.ref.name,
                "namespace": self.ref.namespace,
                "ownerReferences": [self.ref.reference()],
            }
            obj = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": spec}
        marks = {_SCALED_FOR: str(each.scaled_for), _SCALED_UNDER: str(each.scaled_under)}
        obj = with_field(obj, ("metadata", "annotations"), annotations_of(obj) | marks)
        self.sim.put_workload(with_field(obj, ("spec", "replicas"), each.replicas))

    def _recreate(self) -> None:
        old = [each for each in self._sets if each is not self._current(self._obj)]
        for each in old:
            if each.replicas:
                self._scale(each, 0)
        if not any(each.family.pods for each in old) and (new := self._new_set()):
            self._scale(new, self._wanted)

    def _roll(self, new: _Set) -> None:
        wanted = self._wanted
        total = sum(each.replicas for each in self._sets)
        self._scale(new, min(wanted, new.replicas + max(wanted + self._surge - total, 0)))
        if self._moved:
            return
        # Old pods that are not Ready go first. They are no loss, but the new pods that are not Ready count against it.
        old = [each for each in self._sets if each is not new and each.replicas]
        least = wanted - self._unavailable
        spare = total - least - (new.replicas - new.family.ready)
        if spare <= 0:
            return
        for each in old:
            if (unhealthy := min(spare, each.replicas - each.family.ready)) > 0:
                self._scale(each, each.replicas - unhealthy)
                spare -= unhealthy
        spare = sum(min(each.family.ready, each.replicas) for each in self._sets) - least
        for each in old:
            if (going := min(spare, each.replicas)) > 0:
                self._scale(each, each.replicas - going)
                spare -= going

    def _rescale(self) -> None:
        """A change of replicas is dealt with before any change of template, and shared out among the sets."""
        new = self._current(self._obj)
        active = [each for each in self._sets if each.replicas]
        if len(active) <= 1:
            for only in active or ([new] if new else self._sets[-1:]):
                self._scale(only, self._wanted)
        elif new and new.replicas == new.scaled_for == new.family.ready == self._wanted:
            for each in active:
                self._scale(each, self._wanted if each is new else 0)
        elif dig(self._obj, "spec", "strategy", "type") != "Recreate":
            self._share_out(active)

    def _share_out(self, active: list[_Set]) -> None:
        allowed = self._wanted and self._wanted + self._surge
        total = sum(each.replicas for each in active)
        left = allowed - total
        # The largest first. Of equals, the newest grows and the oldest shrinks.
        order = sorted(reversed(active) if left > 0 else active, key=lambda each: -each.replicas)
        sizes, growing = [], left > 0
        for each in order:
            change = int(each.replicas * allowed / (each.scaled_under or total) + 0.5) - each.replicas
            change = min(change, left) if growing else max(change, left)
            if not left:
                change = 0
            sizes.append(each.replicas + change)
            left -= change
        sizes[0] = max(sizes[0] + left, 0)
        for each, size in zip(order, sizes, strict=True):
            self._scale(each, size)


def _fenceposts(deployment: Obj) -> tuple[int, int]:
    """How many pods there may be above its replicas, and how many Ready ones below."""
    strategy = dig(deployment, "spec", "strategy") or {}
    replicas = replicas_of(deployment)
    if strategy.get("type") == "Recreate":
        return 0, 0
    surge, unavailable = (dig(strategy, "rollingUpdate", field) for field in ("maxSurge", "maxUnavailable"))
    surge = share_of("25%" if surge is None else surge, replicas)
    unavailable = share_of("25%" if unavailable is None else unavailable, replicas, round_up=False)
    return surge, min(unavailable if surge or unavailable else 1, replicas)


def _number(written: str | None, default: int) -> int:
    return int(written) if written and written.isdecimal() else default
