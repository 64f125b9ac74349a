"""Carry a cluster through periods of growth. What is placed in one period stays where it is in the next."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from planner.engine.cluster.owners import replacement, stays_with_node
from planner.engine.outcome import Outcome
from planner.engine.results import Progress
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.state import Simulation
from planner.engine.steps.add_nodes import bring_up
from planner.kube.kinds import ZONE
from planner.kube.pods import Pod
from planner.questions.buying.ceilings import Ceilings
from planner.questions.buying.growth import Growing, headroom_pods
from planner.questions.buying.needs import Needs
from planner.questions.buying.purchase import Purchase
from planner.questions.buying.search import cost_of, counts_of
from planner.questions.buying.trials import Meter, Owner, Trials, owner_key
from planner.questions.buying.yard import Copies, NodeToCopy, Yard
from planner.survey.pools import node_pool

Survive = Literal["nothing", "node", "zone"]
# In pods placed, for each period.
_BUDGET = 5_000


class Bought(NamedTuple):
    counts: dict[str, int]  # by the node that is copied
    failed: list[Outcome]  # of the period's new pods
    waiting: set[Entry]  # the new pods that stand for those which wait today
    short_of_headroom: int  # pods
    stranded: dict[str, int]  # pods, by the loss that strands them
    least: bool  # whether everything cheaper was ruled out
    ceilings: list[str]  # sentences about the limits and quotas that are first passed


class Forecasting:
    def __init__(
        self,
        sim: Simulation,
        workloads: list[Growing],
        sources: Sequence[NodeToCopy],
        headroom: Fraction,
        survive: Survive,
    ) -> None:
        """`sim` has settled."""
        self.sim = sim
        self.workloads = workloads
        self.sources = sources
        self.headroom = headroom
        self.survive = survive
        self._ceilings = Ceilings(sim)
        self.yard = Yard(sim, [source.node for source in sources])
        self.bought: Counter[str] = Counter()
        self._placed: dict[Growing, list[Pod]] = {each: list(filter(sim.is_placed, each.pods)) for each in workloads}
        self._asked = {each: len(pods) for each, pods in self._placed.items()}  # with those that found no node

    def advance(self, period: int, progress: Progress) -> Bought:
        made = {each: len(each.pods) - asked for each, asked in self._asked.items() if period == 1}
        new = {each: self._grown(each, period) for each in self.workloads}
        entries = [entry for own in new.values() for entry in own]
        spare = list(headroom_pods(self.workloads, period, self.headroom))
        meter = Meter(_BUDGET, progress)

        def attempt(
            copies: Copies, others: frozenset[Owner]
        ) -> Generator[tuple[Simulation, list[Outcome]], None, None]:
            with self.sim.fork(meter.report) as sim:
                bring_up(sim, copies)
                outcomes = _place(sim, [entry for entry in entries if owner_key(entry) not in others], meter)
                with sim.journal.fork():
                    yield (
                        sim,
                        outcomes + _place(sim, [entry for entry in spare if owner_key(entry) not in others], meter),
                    )
                yield from ((sim, displaced) for _, displaced in self._losses(sim, meter))

        trials = Trials(self.yard, Needs(self.yard.probes), meter, attempt)
        sources = sorted(self.sources, key=lambda source: self.bought[source.node])  # so that zones keep taking turns
        purchase = Purchase(trials, sources)
        plain = self.survive == "nothing"
        found = purchase.find(trials, on_paper=plain, separable=plain)
        counts = counts_of(purchase.choices, found.mix)

        self.bought.update(counts)
        sim, meter.doing = self.sim, "Checking the answer"
        bring_up(sim, self.yard.take(counts))
        outcomes = _place(sim, entries, meter)
        placed = {outcome.entry for outcome in outcomes if outcome.placed}
        for each, own in new.items():
            self._placed[each] += [entry.pod for entry in own if entry in placed]
        with sim.journal.fork():
            short = sum(not outcome.placed for outcome in _place(sim, spare, meter))
        stranded = {name: n for name, moved in self._losses(sim, meter) if (n := sum(not o.placed for o in moved))}
        least = found.least is not None and cost_of(purchase.choices, found.least) >= cost_of(
            purchase.choices, found.mix
        )
        # Pods that wait today are in their quota's usage already.
        grown = [entry.pod for each, own in new.items() for entry in own[made.get(each, 0) :] if entry in placed]
        ceilings = [*self._ceilings.of_pools(), *self._ceilings.of_quotas(grown)]
        failed = [outcome for outcome in outcomes if not outcome.placed]
        waiting = {entry for each, count in made.items() for entry in new[each][:count]}
        return Bought(counts, failed, waiting, short, stranded, least, ceilings)

    def _grown(self, workload: Growing, period: int) -> list[Entry]:
        """The pods that it asks for anew. One that shrinks gives its room back."""
        wanted = workload.wanted(period)
        had = self._asked[workload]
        placed = self._placed[workload]
        while len(placed) > wanted:
            self.sim.quotas.release(placed[-1])
            self.sim.world.remove_pod(placed.pop())
        self._asked[workload] = wanted
        return [workload.entry(number) for number in range(had, wanted)]

    def _losses(self, sim: Simulation, meter: Meter) -> Iterator[tuple[str, list[Outcome]]]:
        """Each loss in turn, with what becomes of its pods. It is undone when the next is asked for."""
        cluster = sim.cluster
        for name, rows in self._doomed(sim).items():
            with sim.journal.fork():
                pods = [pod for row in rows for pod in cluster.pods_on[row].values()]
                for pod in pods:
                    sim.world.remove_pod(pod)
                cluster.set_present(cluster.nodes.named(cluster.nodes.names[row] for row in rows), False)
                moving = [pod for pod in pods if not (stays_with_node(pod) or pod.deleting)]
                moving.sort(key=lambda pod: (-pod.shape.priority, -pod.shape.requests.get("cpu", 0), pod.key))
                yield name, _place(sim, [Entry(replacement(pod), "displaced") for pod in moving], meter)

    def _doomed(self, sim: Simulation) -> dict[str, list[int]]:
        """Every zone; or of each pool, the node that holds the most of each resource."""
        cluster, nodes = sim.cluster, sim.cluster.nodes
        groups: dict[str, list[int]] = {}
        if self.survive != "nothing":
            for row in nodes.rows_in(cluster.present).tolist():
                labels = nodes.labels[row]
                groups.setdefault(labels.get(ZONE, "") if self.survive == "zone" else node_pool(labels), []).append(row)
        if self.survive == "zone":
            return {f"the zone {zone}": rows for zone, rows in groups.items() if zone}
        claimed = Counter(
            {
                row: sum(len(sim.world.devices.held_by(p)) for p in cluster.pods_on[row].values() if p.own_spec)
                for rows in groups.values()
                for row in rows
            }
        )
        loads: list[Any] = [claimed]
        loads += [nodes.allocatable(name) - cluster.free(name) for name in nodes.resources if name != "pods"]
        fullest = (
            max(rows, key=load.__getitem__)
            for rows in groups.values()
            for load in loads
            if any(load[row] for row in rows)
        )
        return {f"the node {nodes.names[row]}": [row] for row in fullest}


def _place(sim: Simulation, entries: list[Entry], meter: Meter) -> list[Outcome]:
    """Straight through the scheduler: quotas and queues are not hardware. A pod that wants company is tried twice."""
    sim.settle()
    placer, outcomes = sim.placer, []
    for number, entry in enumerate(entries):
        if number % 256 == 0:
            meter.report()
        outcomes.append(placer.place(entry))
    relating = ("InterPodAffinity", "PodTopologySpread")
    return [placer.place(o.entry) if any(plugin.name in relating for plugin in o.refusers) else o for o in outcomes]
