"""What each kind of waiting pod needs, and what room there is for it: the figures behind a lower bound."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from planner.engine.cluster.nodes import Mask
from planner.engine.dra.matching import MATCH
from planner.engine.outcome import Outcome
from planner.engine.scheduler.cycle import kind_of
from planner.engine.scheduler.framework import Stop
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.state import Simulation
from planner.engine.steps.add_nodes import bring_up
from planner.kube.devices.claims import read_claim_spec
from planner.kube.errors import InputError
from planner.kube.kinds import dig
from planner.kube.pods import Pod
from planner.questions.buying.yard import Copies

Room = NDArray[np.float64]  # one entry per node
Devices = tuple[str, tuple[str, ...]]  # a class and selectors, counted as a resource
# What these refuse on an empty node they may allow once other pods have come.
_RELATING = ("InterPodAffinity", "PodTopologySpread")


@dataclass(eq=False)
class PodNeed:
    requests: dict[Hashable, int]
    takers: frozenset[str]  # the nodes whose empty copies may take it
    reach: Mask  # the nodes that its selectors and tolerations allow
    homes: Mask  # those of today's nodes that have room for one
    at_home: float  # how many like it they could hold


NOTHING_HELPS = PodNeed({}, frozenset(), np.zeros(0, np.bool_), np.zeros(0, np.bool_), 0)


class Needs:
    """Every figure errs towards fewer nodes. Today's room is as it was before the simulation placed any pod."""

    def __init__(self, probes: Copies) -> None:
        self._probes = probes
        self._known: dict[Hashable, PodNeed] = {}
        self.room: dict[Hashable, Room] = {}  # as first seen
        self._rows: dict[str, int] = {}  # of each node's empty copy

    def read(self, sim: Simulation, outcomes: list[Outcome], beside: Sequence[Outcome] = ()) -> list[PodNeed]:
        """Call it when the simulation has settled. `beside` has all the pods that it placed."""
        kinds = [_kind(outcome.entry) for outcome in outcomes]
        # A pod that found no node says more about where its kind can go, so it stands for them.
        unseen = {kind: o for kind, o in zip(kinds, outcomes, strict=True) if kind not in self._known and o.placed}
        unseen |= {kind: o for kind, o in zip(kinds, outcomes, strict=True) if kind not in self._known and not o.placed}
        if unseen:
            with sim.fork(sim.queue.progress) as fork:
                survey = _Survey(fork, self._probes, [outcome for outcome in beside if outcome.placed])
                self._known |= {kind: survey.need_of(outcome) for kind, outcome in unseen.items()}
                self.room = survey.rooms | self.room
                self._rows = survey.probe_rows
        return [self._known[kind] for kind in kinds]

    def capacity(self, node: str, resource: Hashable) -> float:
        """Of an empty copy, beside the pods that come with it."""
        return float(self.room[resource][self._rows[node]])


def _kind(entry: Entry) -> Hashable:
    pod = entry.pod
    own = (tuple(use.template or use.claim for use in pod.claims), _claimed_volumes(pod)) if pod.own_spec else ()
    return kind_of(pod), own, entry.only_on or pod.node, bool(entry.refused)


def _claimed_volumes(pod: Pod) -> tuple[str | None, ...]:
    return tuple(dig(volume, "persistentVolumeClaim", "claimName") for volume in pod.volumes)


class _Survey:
    def __init__(self, sim: Simulation, probes: Copies, placed: list[Outcome]) -> None:
        self.sim, self.cluster, self.today = sim, sim.cluster, sim.cluster.present & ~sim.cluster.cordoned
        bring_up(sim, probes)
        sim.placer.preempting, preempting = False, sim.placer.preempting
        for entry in sim.queue.next_batch():
            sim.placer.place(entry)
        sim.placer.preempting = preempting
        self.probe_rows = {node: self.cluster.nodes.row_of[names[0]] for node, names in probes.items()}
        self.probes = self.cluster.nodes.named(names[0] for names in probes.values())
        self.rooms: dict[Hashable, Room] = {}
        self._reaches: dict[bytes, Mask] = {}  # few are distinct
        self._asked: dict[tuple[str, str], Counter[Hashable]] = {}
        self._given_back: dict[Hashable, list[tuple[int, int]]] = {}
        for outcome in placed:
            pod = outcome.entry.pod
            row = self.cluster.nodes.row_of[outcome.node or ""]
            for resource, count in (*pod.shape.requests.items(), ("pods", 1)):
                self._given_back.setdefault(resource, []).append((row, count))
        self._newly_held = {(d.driver, d.pool, d.device) for outcome in placed for d in outcome.devices}

    def need_of(self, outcome: Outcome) -> PodNeed:
        entry, pod, nodes = outcome.entry, outcome.entry.pod, self.cluster.nodes
        if entry.refused or pod.node or outcome.status not in ("scheduled", "unschedulable", "rejected"):
            return NOTHING_HELPS
        try:
            rules = self.sim.placer.scheduler.rules_for(pod)
            refusing = nodes.none() if outcome.placed else self._refusing(pod)
        except Stop:
            return NOTHING_HELPS
        reach = nodes.named([entry.only_on]) if entry.only_on else nodes.all()
        requests = dict(self._devices_of(pod))
        for step in rules.filters:
            if step.fixed is not None:
                reach = reach & step.fixed
        if rules.fit:
            for name, wanted in rules.fit.wanted.items():
                requests[name] = wanted
                if name not in self.rooms:
                    self._note_room(name, (wanted - rules.fit.lacking(name)).astype(np.float64))
        fitting = reach * 1e9
        for asked, count in requests.items():
            np.minimum(fitting, self.rooms[asked] / count, out=fitting)
        np.floor(fitting, out=fitting)  # many times quicker than dividing with //
        takers = frozenset(node for node, row in self.probe_rows.items() if fitting[row] and not refusing[row])
        reach = self._reaches.setdefault(reach.tobytes(), reach)
        return PodNeed(requests, takers, reach, self.today & (fitting > 0), float(fitting @ self.today))

    def _refusing(self, pod: Pod) -> Mask:
        scheduler = self.sim.placer.scheduler
        filtered = scheduler.filter(pod, self.probes)
        passing = filtered.feasible.copy()
        for plugin, failure, _ in scheduler.refusals(filtered):
            if plugin in _RELATING:
                passing |= failure.nodes
        return self.probes & ~self.sim.world.kubelets.would_admit(pod, passing)

    def _note_room(self, resource: Hashable, free: Room) -> None:
        for row, count in self._given_back.get(resource, ()):
            free[row] += count
        self.rooms[resource] = np.maximum(free, 0)

    def _devices_of(self, pod: Pod) -> Counter[Hashable]:
        """Only what it certainly takes for itself: whole devices, through a template, with no alternative."""
        asked: Counter[Hashable] = Counter()
        if self.sim.world.devices.hardware.has_shareable:
            return asked
        for use in pod.claims:
            if (key := (pod.namespace, use.template)) not in self._asked:
                self._asked[key] = self._read_template(key)
            asked += self._asked[key]
        return asked

    def _read_template(self, key: tuple[str, str]) -> Counter[Hashable]:
        devices = self.sim.world.devices
        asked = Counter[Hashable]()
        try:
            spec = read_claim_spec(dig(devices.library["ResourceClaimTemplate"].get(key), "spec", "spec") or {})
        except InputError:
            return asked
        for option in (options[0] for options in spec.requests if len(options) == 1):
            if not option.admin and option.device_class in devices.hardware.classes:
                wanted: Devices = (option.device_class, option.selectors)
                asked[wanted] += option.count or 1
                if wanted not in self.rooms:
                    self._note_room(wanted, self._free_devices(wanted))
        return asked

    def _free_devices(self, wanted: Devices) -> Room:
        devices = self.sim.world.devices
        hardware = devices.hardware
        free = hardware.matcher.verdicts(hardware.classes[wanted[0]].selectors + wanted[1]) == MATCH
        for pool, holds in zip(hardware.pools, devices.ledger.holds, strict=True):
            for position, result in (held for entries in holds.values() for held in entries):
                free[pool.start + position] &= result.admin or result.device in self._newly_held
        return hardware.per_node(free).astype(np.float64)
