"""Changes to a pod that would let it be placed. Each is put to the filters, and to the kubelets that have a say."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from planner.engine.cluster.nodes import Mask
from planner.engine.explain.amounts import lower_amounts, requesting
from planner.engine.scheduler.cycle import Filtered, Refusal, Scheduler
from planner.engine.scheduler.framework import Code, Stop
from planner.engine.wording import counted, listed
from planner.engine.world import World
from planner.kube import fixes
from planner.kube.fixes import Change, Fix, Tip
from planner.kube.kinds import Obj, dig
from planner.kube.pods import shared_shape
from planner.kube.quantity import spoken, written
from planner.kube.selectors import REQUIRED, show_taint, tolerated

_MOST_TAINT_GROUPS = 5
_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
_AFFINITIES = {"nodeAffinity": "node affinity", "podAffinity": "pod affinity", "podAntiAffinity": "pod anti-affinity"}


class Tips:
    def __init__(self, world: World, scheduler: Scheduler, filtered: Filtered) -> None:
        self.world, self.cluster, self.scheduler = world, world.cluster, scheduler
        self.pod, self.spec, self.allowed = filtered.pod, filtered.pod.shape.spec, filtered.considered

    def against(self, refusals: list[Refusal]) -> list[Tip]:
        codes = {refusal.failure.code for refusal in refusals}
        found = [*self._uncordoned()] if "cordoned" in codes else []
        for words, change in self._relaxed(codes):
            if count := int(self._admitting(change(self.spec)).sum()):
                found.append(_tip(words, count, Fix(pod=change)))
        if "resource" in codes:
            for resource in self.pod.shape.requests:
                found += self._smaller(resource)
        return found

    def _feasible(self, spec: Obj) -> Mask:
        cluster = self.cluster
        pod = self.pod
        shape = shared_shape(spec)
        with cluster.journal.fork():
            if pod.owner and dig(spec, "affinity", "podAntiAffinity") != dig(self.spec, "affinity", "podAntiAffinity"):
                # The other replicas repel this one too, and editing the template changes them all.
                for replica in [other for other in cluster.by_shape.get(pod.shape, ()) if other.owner == pod.owner]:
                    cluster.add_pod(replica.replace(shape=shape), cluster.remove_pod(replica))
            try:
                return self.scheduler.filter(pod.replace(shape=shape), self.allowed).feasible
            except Stop:
                return cluster.nodes.none()

    def _admitting(self, spec: Obj, feasible: Mask | None = None) -> Mask:
        changed = self.pod.replace(shape=shared_shape(spec))
        return self.world.kubelets.would_admit(changed, self._feasible(spec) if feasible is None else feasible)

    def _uncordoned(self) -> Iterator[Tip]:
        """Only the nodes that were cordoned before: undoing the draft's own drain or cordon is no advice."""
        cluster, snapshot = self.cluster, self.world.snapshot
        admitting = cluster.nodes.names_in(self._admitting(fixes.tolerating([_CORDON], self.spec)))
        before = (name for name in admitting if dig(snapshot.get("Node", name), "spec", "unschedulable"))
        if names := [name for name in before if name not in cluster.cordoned_by_step]:
            words = f"If {listed(names)} were uncordoned"
            yield _tip(words, len(names), Fix(steps=({"uncordon": {"nodes": names}},)))

    def _tolerating(self) -> Iterator[tuple[str, Change]]:
        tolerations = self.spec.get("tolerations")
        for taints, _ in self.cluster.nodes.taint_groups[:_MOST_TAINT_GROUPS]:
            hard = [t for t in taints if t.get("effect") != "PreferNoSchedule" and not tolerated(t, tolerations)]
            # Kubernetes' own taints say that the node is cordoned, unready or under pressure: no place to force a pod.
            if hard and not any(str(taint.get("key")).startswith("node.kubernetes.io/") for taint in hard):
                yield f"Tolerating {' and '.join(map(show_taint, hard))}", partial(fixes.tolerating, hard)

    def _relaxed(self, codes: set[Code]) -> Iterator[tuple[str, Change]]:
        spec = self.spec
        if "taint" in codes:
            yield from self._tolerating()
        if "labels" in codes:
            for key, value in (spec.get("nodeSelector") or {}).items():
                yield f"Without the nodeSelector {key}={value}", partial(fixes.without_selector, key)
        for kind, words in _AFFINITIES.items():
            if dig(spec, "affinity", kind, REQUIRED):
                yield f"With its {words} preferred rather than required", partial(fixes.preferring, kind)
        if "spread" in codes:
            for constraint in spec.get("topologySpreadConstraints") or ():
                key = constraint.get("topologyKey")
                yield f"With ScheduleAnyway for the spread over {key}", partial(fixes.spreading_anyway, key)
        if "port" in codes:
            words = "Without its host ports and hostNetwork" if spec.get("hostNetwork") else "Without its host ports"
            yield words, fixes.without_host_ports

    def _smaller(self, resource: str) -> Iterator[Tip]:
        """Where one resource alone stands in the way, the most of it that the pod could have, and less."""
        otherwise = self._feasible(self._without(resource))
        free = self.cluster.free(resource)
        wanted, rungs = self.pod.shape.requests[resource], []
        judged = (otherwise & self.world.kubelets.may_refuse(self.pod)).any()  # asking for less adds no such node
        for count in lower_amounts(self.pod.shape, resource, min(int(free[otherwise].max(initial=0)), wanted - 1)):
            if asked := requesting(self.pod.shape, resource, count):
                change, where = asked
                roomy = otherwise & (free >= count)
                if nodes := int(np.count_nonzero(self._admitting(change(self.spec), roomy) if judged else roomy)):
                    amount = spoken(resource, count) + ("" if resource == "cpu" else f" of {resource}")
                    words = f"Asking for {amount} instead of {spoken(resource, wanted)}{where}"
                    rungs.append((words, nodes, Fix(pod=change)))
        if rungs:
            yield _tip(*rungs[0], [(words, fix) for words, _, fix in rungs[1:]])

    def _without(self, resource: str) -> Obj:
        """The spec with all of its other requests gathered in its first container."""
        spec = self.spec
        requests = {name: written(name, n) for name, n in self.pod.shape.requests.items() if n and name != resource}
        containers = [c | {"resources": {} if i else {"requests": requests}} for i, c in enumerate(spec["containers"])]
        inits = [container | {"resources": {}} for container in spec.get("initContainers") or ()]
        rest = {field: value for field, value in spec.items() if field not in ("resources", "overhead")}
        return rest | {"containers": containers, "initContainers": inits}


def _tip(words: str, nodes: int, fix: Fix, further: list[tuple[str, Fix]] | None = None) -> Tip:
    return Tip(text=f"{words}, {counted(nodes, 'node')} would fit.", nodes=nodes, fix=fix, further=further or ())
