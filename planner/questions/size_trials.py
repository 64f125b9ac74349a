"""Simulate a draft with some nodes added, and find how many are more than enough."""

from collections import Counter
from typing import NamedTuple

from planner.engine.cluster.owners import is_daemon
from planner.engine.drafts.playing import playing
from planner.engine.events import NodeAdded
from planner.engine.results import Options, Progress
from planner.engine.steps.add_nodes import MAX_ADDED_NODES
from planner.engine.world import World
from planner.kube.kinds import OWN_API, Obj
from planner.kube.objects import Key
from planner.questions.cheapest import Mix
from planner.questions.queued_sizing import waiting_in_line
from planner.render.verdict import undetermined


class Trial(NamedTuple):
    failing: frozenset[Key]  # without DaemonSet pods, which come with the nodes
    used: Mix  # added nodes that got a pod
    taken: int  # pods on added nodes
    largest_gang: int  # among the failing pods
    pods: int


class Trials:
    def __init__(
        self,
        world: World,
        draft: list[Obj],
        sources: list[str],
        models: list[str],
        options: Options,
        progress: Progress,
    ) -> None:
        """`sources` are the nodes to copy. Those that are also `models` exist only to be copied."""
        self.world, self.draft, self.options, self.progress = world, draft, options, progress
        self.sources, self.models = sources, models
        self.done: dict[Mix, Trial] = {}
        self.doubts: list[str] = []

    def draft_with(self, mix: Mix) -> list[Obj]:
        steps: list[Obj] = [
            {"addNodes": {"like": like, "count": n}} for like, n in zip(self.sources, mix, strict=True) if n
        ]
        steps += [{"removeNodes": {"nodes": self.models}}] if self.models else []
        changes = [{"apiVersion": OWN_API, "kind": "Changes", "steps": steps}] if steps else []
        # First, so that a node which the draft drains or taints is copied as it was.
        return changes + self.draft

    def run(self, mix: Mix) -> Trial:
        if mix not in self.done:
            share, text = 1 - 0.9 ** len(self.done), f"Trying {sum(mix):,} more nodes"
            self.progress(share, text)
            with playing(self.world, self.draft_with(mix), self.options, lambda *_: self.progress(share, text)) as play:
                play.sim.explaining = False
                play.run()
                claims, unadmitted = play.try_unused_claims(), waiting_in_line(play.sim)
            outcomes = [outcome for outcome in (*play.sim.outcomes, *claims) if not is_daemon(outcome.entry.pod)]
            self.doubts = undetermined(play.sim)
            added = {event.name: event.like for event in play.sim.happened(NodeAdded)}
            hosts = [outcome.node for outcome in outcomes if outcome.node in added]
            used = Counter(added[node or ""] for node in set(hosts))
            failed = [outcome.entry for outcome in outcomes if not outcome.placed]
            gangs = Counter(entry.gang for entry in failed if entry.gang)
            self.done[mix] = Trial(
                failing=frozenset(entry.pod.key for entry in failed).union(*unadmitted.values()),
                used=tuple(min(used[like], count) for like, count in zip(self.sources, mix, strict=True)),
                taken=len(hosts),
                largest_gang=max([1, *gangs.values(), *(job.pods for job in unadmitted)]),
                pods=len(outcomes),
            )
        return self.done[mix]

    def saturated(self, chosen: list[int]) -> tuple[Mix, bool]:
        """Add the chosen candidates until every pod fits or more would stand empty. False if the limit came first."""
        trial, count, most = self.run((0,) * len(self.sources)), 0, MAX_ADDED_NODES // len(chosen) // 2
        while True:
            per_node = trial.taken / sum(trial.used) if trial.taken else 8
            count = min(max(count + int(len(trial.failing) / per_node) + trial.largest_gang, count * 5 // 4), most)
            mix = tuple(count * (index in chosen) for index in range(len(self.sources)))
            trial = self.run(mix)
            # A gang leaves its nodes empty until all of it fits.
            if not trial.failing or all(count - trial.used[index] >= trial.largest_gang for index in chosen):
                return mix, True
            if count == most:
                return mix, False
