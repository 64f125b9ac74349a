"""The cluster's autoscalers in a simulation: when it has settled with pods left over, they add nodes for them."""

from collections import Counter
from functools import cached_property

from msgspec.structs import replace

from planner.engine.events import NodeAdded
from planner.engine.outcome import Outcome
from planner.engine.results import Answer, ScaleUp
from planner.engine.scheduler.framework import Unknown
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.state import Simulation
from planner.engine.steps.add_nodes import bring_up
from planner.engine.steps.base import pods_on
from planner.engine.wording import agreeing, counted, listed
from planner.kube.kinds import ZONE, labels_of, name_of
from planner.kube.requests import is_extended
from planner.questions.buying.needs import Needs, PodNeed
from planner.questions.buying.pools import AutoscaledPool, autoscaled_pools
from planner.questions.buying.search import MOST_NODES, counts_of
from planner.questions.buying.solver import NodeChoice, Program
from planner.questions.buying.yard import PoolLimit, Yard
from planner.render.amounts import amount_of

# Pods that keep apart get a node a round. After this many rounds each one asks for twice as many.
_PATIENT_ROUNDS = 24


class NodeAutoscalers:
    def __init__(self, sim: Simulation) -> None:
        self.sim = sim
        self._added: dict[str, AutoscaledPool] = {}  # by node
        self._untried: list[str] = []  # added since the last time that nothing more could be done
        self._beyond_help: set[PodNeed] = set()
        self._rounds = 0
        self._held_back: list[Entry] = []  # pods that only a limit keeps waiting
        self._rivals: list[Entry] = []  # in a fork, those: they were in line first for any node that is added

    @cached_property
    def _pools(self) -> list[AutoscaledPool]:
        return autoscaled_pools(self.sim)

    @cached_property
    def _yard(self) -> Yard:
        return Yard(self.sim, [source.node for pool in self._pools for source in pool.sources])

    @cached_property
    def _needs(self) -> Needs:
        return Needs(self._yard.probes)

    def stock_up(self) -> None:
        """Before many forks, so that few of them have to index nodes of their own."""
        self._yard.stock(dict.fromkeys(self._yard.probes, 1))
        self.sim.settle()
        waiting = self._waiting()
        needs = self._needs.read(self.sim, waiting)
        self._held_back = [outcome.entry for outcome, need in zip(waiting, needs, strict=True) if need.takers]

    def act_in(self, fork: Simulation) -> "NodeAutoscalers":
        """The same pools, for a fork of this simulation. The nodes added so far still count against their limits."""
        others = NodeAutoscalers(fork)
        others._pools, others._yard = self._pools, self._yard.lent_to(fork)
        others._rivals = self._held_back
        fork.events += self.sim.happened(NodeAdded)
        fork.grow = others.grow
        return others

    @property
    def added(self) -> list[str]:
        return list(self._added)

    def _waiting(self) -> list[Outcome]:
        return [o for o in self.sim.queue.outcomes.values() if o.status == "unschedulable" and not o.entry.only_on]

    def grow(self) -> bool:
        """One round. Returns whether the simulation has anything new to settle."""
        waiting = self._waiting()
        if waiting and not self._rounds:
            self._rounds = 1
            for entry in self._rivals:
                if self.sim.objects.pods.get(entry.pod.key) is entry.pod:
                    self.sim.queue.add(replace(entry))
            self._yard  # noqa: B018  indexing its nodes has the pods tried again
            return True
        hosts = {outcome.node for outcome in self.sim.outcomes}
        empty = [name for name in self._untried if name not in hosts]
        needs = self._needs.read(self.sim, waiting) if waiting else []
        gangs = Counter(outcome.entry.gang for outcome in waiting if outcome.entry.gang)
        # A gang leaves its nodes empty until all of it fits.
        idle = {pool for pool, n in Counter(map(self._added.get, empty)).items() if n >= max([1, *gangs.values()])}
        if waiting:
            for weight in sorted({pool.weight for pool in self._pools}, reverse=True):
                pools = [pool for pool in self._pools if pool.weight == weight and pool not in idle]
                if len(self._added) < MOST_NODES and self._add(pools, waiting, needs):
                    return True
        self._beyond_help.update(needs if empty else ())
        self._untried = []
        self._take_back(empty)
        return bool(empty)

    def _add(self, pools: list[AutoscaledPool], waiting: list[Outcome], needs: list[PodNeed]) -> bool:
        lost, nodes = self._lost_zones(), self.sim.cluster.nodes
        pool_of = {
            s.node: pool
            for pool in pools
            for s in pool.sources
            if nodes.labels[nodes.row_of[s.node]].get(ZONE) not in lost
        }
        # The table has only GPU types. Where a pool may add others, a pod without a GPU would get one of those.
        stand_ins = {node for pool in pools if pool.open for node in pool.modelled}
        plain = [
            need for need in needs if not any(isinstance(name, str) and is_extended(name) for name in need.requests)
        ]
        for need in plain:
            need.takers -= stand_ins
        pods = Counter(need for need in needs if need not in self._beyond_help and not need.takers.isdisjoint(pool_of))
        if not pods:
            return False
        takers = {need.takers for need in pods}
        alike = dict[object, list[str]]()
        sizes = {source.node: source.size for pool in pools for source in pool.sources}
        for node, pool in pool_of.items():
            if any(seen := tuple(node in each for each in takers)):
                alike.setdefault((pool, sizes[node], seen), []).append(node)
        had = Counter(event.like for event in self.sim.happened(NodeAdded))
        choices = [
            NodeChoice("", tuple(sorted(group, key=had.__getitem__)), sizes[group[0]]) for group in alike.values()
        ]
        limits = [limit for pool in pools for limit in pool.limits(self.sim)]
        times = 2 ** min(max(self._rounds - _PATIENT_ROUNDS, 0), 8)
        wanted = {need: count * times for need, count in pods.items()}
        mix = Program(self._needs, choices, limits).cover(wanted, range(len(choices)), (0,) * len(choices))
        copies = self._yard.take(counts_of(choices, tuple(min(count, MOST_NODES // len(mix)) for count in mix)))
        bring_up(self.sim, copies)
        self._added |= {name: pool_of[node] for node, names in copies.items() for name in names}
        self._untried += [name for names in copies.values() for name in names]
        self._rounds += 1
        return bool(copies)

    def _lost_zones(self) -> set[str]:
        """Those in which the draft has left no node in service."""
        cluster = self.sim.cluster
        zones = dict[str, list[int]]()
        for node in self.sim.world.snapshot.of("Node"):
            if (zone := labels_of(node).get(ZONE)) and not (node.get("spec") or {}).get("unschedulable"):
                zones.setdefault(zone, []).append(cluster.nodes.row_of[name_of(node)])
        serving = cluster.present & ~cluster.cordoned
        return {zone for zone, rows in zones.items() if not serving[rows].any() and len(rows) + len(zones) > 2}

    def _take_back(self, names: list[str]) -> None:
        sim = self.sim
        for pod in pods_on(sim, names):
            sim.remove_pod(pod)
        sim.cluster.set_present(sim.cluster.nodes.named(names), False)
        sim.events[:] = [event for event in sim.events if not (isinstance(event, NodeAdded) and event.name in names)]
        for name in names:
            del self._added[name]
        if names:
            sim.queue.retry_all()

    def conclude(self) -> None:
        if self._waiting():
            doubt_waiting_pods(self.sim, self._pools)

    def for_others(self, answer: Answer) -> set[str]:
        """The nodes that it would add without the draft too: they hold only pods that were pending already."""
        own = {pod.node for pod in answer.pods if answer.pending_only or pod.origin != "pending"}
        return {name for name in self._added if name not in own}

    def tell(self, answer: Answer) -> None:
        """Add to an answer that has its verdict and its summary."""
        counts = Counter(pool.name for pool in self._added.values())
        answer.scale_up = [ScaleUp(name, count) for name, count in sorted(counts.items())]
        if counts:
            (first, *others) = answer.scale_up
            rest = [f"{each.count:,} to {each.pool}" for each in others]
            if len(self.for_others(answer)) < len(self._added) and answer.verdict == "fits":
                opening = f"{counted(first.count, 'node')} {agreeing('are', first.count)} added to {first.pool}"
                answer.summary = f"It fits after {listed([opening, *rest])}. {answer.summary}"
            else:
                opening = f"{counted(first.count, 'node')} to {first.pool}"
                answer.summary += f" An autoscaler would add {listed([opening, *rest])}."
            answer.assumptions.append("The cloud has the nodes that an autoscaler asks for, and they join at once.")
            like = {answer.added_nodes[name] for name in self._added}
            answer.assumptions += table_notes(self._pools, like)
        if waiting := self._waiting():
            takers = frozenset().union(*(need.takers for need in self._needs.read(self.sim, waiting)))
            limits = [limit for pool in self._pools for limit in pool.limits(self.sim)]
            answer.summary += "".join(
                f" {limit.pool} cannot grow past its limit of {limit_text(limit)}."
                for limit in limits
                if (takes := [count for node, count in limit.takes.items() if node in takers and count])
                and min(takes) > limit.left
            )


def doubt_waiting_pods(sim: Simulation, pools: list[AutoscaledPool]) -> None:
    """A pod is not known to be without a node while some pool might add one that we cannot describe."""
    limits = {pool: pool.limits(sim) for pool in pools}
    for outcome in (o for o in sim.queue.outcomes.values() if o.status == "unschedulable" and not o.entry.only_on):
        pod, asked = outcome.entry.pod, outcome.entry.pod.shape.requests | {"nodes": 1}
        roomy = (p for p in pools if all(asked.get(each.resource, 0) <= max(each.left, 0) for each in limits[p]))
        if names := list(dict.fromkeys(pool.name for pool in roomy if pool.might_take(pod))):
            outcome.status, outcome.refusers = "unknown", []
            outcome.message = f"the snapshot does not show what nodes an autoscaler may add to {listed(names)}"
            why = Unknown(outcome.message, "may or may not suit the nodes that an autoscaler can add")
            outcome.explanation = sim.placer.explainer.stopped(outcome, why)


def limit_text(limit: PoolLimit) -> str:
    return counted(limit.hard, "node") if limit.resource == "nodes" else amount_of(limit.resource, limit.hard)


def table_notes(pools: list[AutoscaledPool], copied: set[str]) -> list[str]:
    kinds = sorted({kind.name for pool in pools for node, kind in pool.modelled.items() if node in copied})
    return [f"No node shows what a {listed(kinds)} offers, so its hardware is from Stowplan's table."] if kinds else []
