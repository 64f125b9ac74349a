"""TaintToleration: hard taints filter nodes, and PreferNoSchedule taints lower their score."""

from collections.abc import Iterable
from functools import cached_property

import msgspec

from planner.engine.cluster.nodes import Column, Mask, Rows
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.framework import MAX_SCORE, Change, Failure, Plugin, Rule, normalized
from planner.kube.kinds import Obj
from planner.kube.pods import Pod
from planner.kube.selectors import first_untolerated, show_taint, tolerated


class TaintToleration(Plugin):
    name = "TaintToleration"
    weight = 3
    unblocked_by = {
        Change.NODE_UPDATED: "a node's taint is removed",
        Change.POD_UPDATED: "the pod gains a toleration",
        Change.NODE_ADDED: "a node is added",
    }

    def rule_for(self, pod: Pod) -> Rule | None:
        tolerations = pod.shape.spec.get("tolerations") or []
        return self.shared(msgspec.json.encode(tolerations), lambda: _Rule(self.cluster, tolerations))


class _Rule(Rule):
    static = True

    def __init__(self, cluster: Cluster, tolerations: list[Obj]) -> None:
        self.cluster, self.tolerations = cluster, tolerations
        self.tolerable = ~cluster.nodes.repelling(tolerations)
        self._last: tuple[bytes | None, list[Failure]] = None, []
        self.soft: Column | None = None
        for taints, carrying in cluster.nodes.taint_groups:
            if count := sum(t.get("effect") == "PreferNoSchedule" and not tolerated(t, tolerations) for t in taints):
                self.soft = cluster.nodes.zeros() if self.soft is None else self.soft
                self.soft[carrying] = count

    def filter(self, pod: Pod, candidates: Mask) -> Mask:
        return self.tolerable

    @cached_property
    def _repelling(self) -> list[Failure]:
        found = []
        for taints, carrying in self.cluster.nodes.taint_groups:
            if taint := first_untolerated(taints, self.tolerations):
                # From 1.34 the event no longer reveals the taint.
                named = f" {{{taint.get('key')}: {taint.get('value') or ''}}}"
                reason = "node(s) had untolerated taint" + (named if self.cluster.version < (1, 34) else "(s)")
                detail = f"The pod does not tolerate {show_taint(taint)}."
                found.append(Failure(reason, carrying, False, detail, "taint", taint.get("key") or ""))
        return found

    def failures(self, pod: Pod, failed: Mask) -> Iterable[Failure]:
        # Thousands of kinds of pod share this rule, and fail on the same nodes.
        if (key := failed.tobytes()) != self._last[0]:
            self._last = key, [msgspec.structs.replace(each, nodes=failed & each.nodes) for each in self._repelling]
        return self._last[1]

    def score(self, pod: Pod, rows: Rows) -> Column | int:
        return MAX_SCORE if self.soft is None else normalized(self.soft[rows], reverse=True)
