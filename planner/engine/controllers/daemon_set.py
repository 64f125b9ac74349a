"""DaemonSets: one pod on each node that the template selects and tolerates."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from planner.engine.admission.pods import PROJECT_SELECTOR, namespace_selector
from planner.engine.cluster.nodes import Mask
from planner.engine.cluster.owners import Ref
from planner.engine.controllers.base import RollingController
from planner.engine.controllers.revisions import REVISION_HASH
from planner.engine.events import Tally
from planner.engine.kubelet.state import out_of_resources
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.new_nodes import meant_for
from planner.engine.simulation.reconciler import Vacancy
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import Obj, dig, with_field
from planner.kube.objects import Key
from planner.kube.pods import Pod
from planner.kube.quantity import share_of
from planner.kube.selectors import equalities


def _tolerating(effect: str, *conditions: str) -> list[Obj]:
    return [{"key": f"node.kubernetes.io/{name}", "operator": "Exists", "effect": effect} for name in conditions]


_TOLERATIONS = [
    *_tolerating("NoExecute", "not-ready", "unreachable"),
    *_tolerating("NoSchedule", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"),
]


def daemon_template(template: Obj) -> Obj:
    """With the tolerations that the controller gives its pods."""
    spec = template.get("spec") or {}
    added = _TOLERATIONS + (_tolerating("NoSchedule", "network-unavailable") if spec.get("hostNetwork") else [])
    return with_field(template, ("spec", "tolerations"), [*(spec.get("tolerations") or ()), *added])


class DaemonSetController(RollingController):
    def __init__(self, sim: Simulation, ref: Ref) -> None:
        super().__init__(sim, ref)
        self._planned: Obj | None = None
        self._wanted = self._surge = self._unavailable = 0
        self._wants: Mask = np.zeros(0, np.bool_)  # the nodes that should get a pod
        self._old: dict[Key, Pod] = {}
        self._outdated: deque[Pod] = deque()  # Ready, and waiting for their turn
        self._surging: list[tuple[Pod, Pod]] = []  # an old pod, and the new one beside it
        self._model: tuple[Obj, Entry] | None = None

    def lose(self, vacancy: Vacancy) -> None:
        self._planned = None
        if vacancy.cause in ("node-lost", "tainted"):
            self.sim.give_up(vacancy)
            return
        vacancy.entry.only_on = vacancy.node
        template = dig(self.object, "spec", "template")
        if template and not self._is_latest(vacancy.pod):
            self.sim.create_pod(self.maker.in_place_of(vacancy, self._entry(vacancy.node, vacancy.pod.name)))
        else:
            self.sim.create_pod(self.sim.admission.again(vacancy.entry))

    def reconcile(self) -> None:
        obj = self.object
        if obj is None or not self.drafted:
            return
        if self._planned is not obj:
            self._plan(obj)
        for pair in [pair for pair in self._surging if pair[1].key not in self.family.unready]:
            self._surging.remove(pair)
            self._delete(pair[0])
        room = self._surge - len(self._surging) if self._surge else self._unavailable - len(self.family.unready)
        for _ in range(min(room, len(self._outdated))):
            self._replace(self._outdated.popleft())

    def tally(self) -> Tally | None:
        if (obj := self.object) is None:
            return None
        family = self.family
        if self._planned is not obj:
            self._wanted = int(self._where(obj)[0].sum())
            self._old = {key: pod for key, pod in family.pods.items() if not self._is_latest(pod)}
        starting = sum(key not in self._old for key in family.unready)
        updated = len(family.pods) - len(self._old) - starting
        on_delete = _is_on_delete(obj)
        complete = len(family.pods) >= self._wanted and not family.unready and (on_delete or not self._old)
        return Tally(self._wanted, updated, starting, len(self._old), complete)

    def follow(self, names: list[str], new: bool = False) -> None:
        """These nodes have changed, or are `new`. The others stay as they are."""
        if (obj := self.object) is None or not dig(obj, "spec", "template", "spec", "containers"):
            return
        self._planned = None
        if self.drafted:
            self.sim.wake(self.ref)
        elif new:
            wanted = self._where(obj)[0]
            rows = self.sim.cluster.nodes.row_of
            for name in names:
                if wanted[rows[name]]:
                    arrive(self.sim, self._entry(name, f"{self.ref.name}-{name}"))
        else:
            self._manage(obj, names)

    @cached_property
    def _latest(self) -> list[str]:
        return self._revisions.labels_for(dig(self.object, "spec", "template"))

    def _is_latest(self, pod: Pod) -> bool:
        return self._revisions.label_of(pod) in self._latest

    def _where(self, obj: Obj) -> tuple[Mask, Mask]:
        """The nodes that should get a pod, and those where one may stay."""
        cluster = self.sim.cluster
        spec = daemon_template(obj["spec"]["template"])["spec"]
        selected = cluster.nodes.required_by(spec) & cluster.present
        if spec.get("nodeName"):
            selected &= cluster.nodes.named([spec["nodeName"]])
        # OpenShift's controller heeds its project's selector. Elsewhere such pods are made, and stay pending.
        if project := namespace_selector(self.sim.objects.get("Namespace", self.ref.namespace), PROJECT_SELECTOR):
            selected &= cluster.nodes.matching(equalities(project))
        staying = cluster.nodes.repelling([*spec["tolerations"], {"operator": "Exists", "effect": "NoSchedule"}])
        return selected & ~cluster.nodes.repelling(spec["tolerations"]), selected & ~staying

    def _node_of(self, pod: Pod) -> str:
        entry = self.sim.queue.entries.get(pod.key)
        return self.sim.cluster.node_of(pod) or (entry and entry.only_on) or meant_for(pod)

    def _manage(self, obj: Obj, names: Iterable[str]) -> dict[str, list[Pod]]:
        """Give each of these nodes the pod that it lacks, or take the one it may not keep. Gives the others' pods."""
        (wanted, allowed), rows = self._where(obj), self.sim.cluster.nodes.row_of
        self._wanted = int(wanted.sum())
        on_node: dict[str, list[Pod]] = {name: [] for name in names}
        for pod in list(self.family.pods.values()):
            node = self._node_of(pod)
            if node not in on_node:
                continue
            if allowed[rows[node]]:
                on_node[node].append(pod)
            else:
                self._delete(pod)
        for name, pods in on_node.items():
            if not pods and wanted[rows[name]]:
                self.sim.create_pod(self._entry(name, next(self._names)))
        return {name: pods for name, pods in on_node.items() if pods}

    def _plan(self, obj: Obj) -> None:
        nodes = self.sim.cluster.nodes
        on_node = self._manage(obj, nodes.names_in(nodes.all()))
        self._wants = self._where(obj)[0]
        self._planned, self._surging, self._outdated = obj, [], deque()
        self._old = {key: pod for key, pod in self.family.pods.items() if not self._is_latest(pod)}
        rolling = dig(obj, "spec", "updateStrategy", "rollingUpdate") or {}
        self._surge = share_of(rolling.get("maxSurge") or 0, self._wanted)
        self._unavailable = max(share_of(rolling.get("maxUnavailable") or 0, self._wanted), 1)
        if _is_on_delete(obj):
            return
        for pods in on_node.values():
            old = [pod for pod in pods if pod.key in self._old]
            new = [pod for pod in pods if pod.key not in self._old]
            is_surging = self._surge and old and new
            extras = old[1:] + new[1:] if is_surging else (old + new)[1:]
            for extra in extras:
                self._delete(extra)
            if is_surging:
                self._surging.append((old[0], new[0]))
            elif old and old[0].key in self.family.unready:  # it serves nobody, so it does not wait for its turn
                self._replace(old[0])
            elif old:
                self._outdated.append(old[0])
        for old_pod, _ in self._surging:
            if old_pod.key in self.family.unready:
                self._delete(old_pod)

    def _replace(self, old: Pod) -> None:
        node = self._node_of(old)
        wanted = self._wants[self.sim.cluster.nodes.row_of[node]]
        if not self._surge or not wanted:
            self._delete(old)
        if wanted:
            entry = self._entry(node, next(self._names))
            self.sim.create_pod(entry)
            if self._surge:
                self._surging.append((old, entry.pod))
        else:
            self.sim.wake(self.ref)

    def _delete(self, pod: Pod) -> None:
        self._old.pop(pod.key, None)
        if self.family.pods.get(pod.key) is pod:
            self.sim.delete_pod(pod)

    @cached_property
    def _names(self) -> Iterator[str]:
        return self.maker.names(self.ref.name)

    def _entry(self, node: str, name: str) -> Entry:
        template = dig(self.object, "spec", "template")
        if self._model is None or self._model[0] is not template:
            sample = self._revisions.sample()
            sample = sample and sample._replace(template=daemon_template(sample.template))
            self._model = (
                template,
                self.maker.model(daemon_template(template), {REVISION_HASH: self._latest[0]}, sample),
            )
        entry = self.maker.named(self._model[1], name)
        entry.only_on, entry.gang = node, None
        return entry


def arrive(sim: Simulation, entry: Entry) -> None:
    """A pod that comes with a new node is there before any other. It is only queued if that takes a decision."""
    row = sim.cluster.nodes.row_of[entry.only_on]
    if entry.refused or entry.pod.claims or out_of_resources(sim.cluster, entry.pod, row):
        entry.origin = "displaced"
        sim.create_pod(entry)
    else:
        sim.start_pod(entry.pod.replace(node=entry.only_on, status={"phase": "Running"}), row)


def follow_nodes(sim: Simulation, names: list[str], new: bool = False, only_drafted: bool = False) -> None:
    every = sim.drafted if only_drafted else map(Ref.of, sim.objects.of("DaemonSet"))
    for ref in [ref for ref in every if ref.kind == "DaemonSet"]:
        controller = sim.controller(ref)
        assert isinstance(controller, DaemonSetController)
        controller.follow(names, new)


def _is_on_delete(obj: Obj) -> bool:
    return dig(obj, "spec", "updateStrategy", "type") == "OnDelete"
