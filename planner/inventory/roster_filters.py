"""Searching, filtering and sorting the pod and workload lists, for pages and REST alike."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from planner.inventory import rosters
from planner.inventory.models import Snapshot
from planner.survey.roster.results import PodEntry, WorkloadEntry

POD_STATES = ("running", "not-ready", "pending", "terminating", "succeeded", "failed")
_MOST_WORDS = 5


@dataclass(frozen=True)
class RosterList:
    noun: str
    read: Callable[[Snapshot], rosters.Rows]
    columns: tuple[str, ...]  # each can be sorted by
    exact: tuple[str, ...]  # those that a parameter of their name selects by
    text_of: Callable[[Any], str]  # what a search looks in

    def find(self, snapshot: Snapshot, query: Mapping[str, Any]) -> list[Any]:
        """Ties keep the order of namespace and name, so that pages never overlap."""
        found = self.read(snapshot).matching(query.get("q", "").lower().split()[:_MOST_WORDS], self.text_of)
        for name in self.exact:
            if wanted := query.get(name):
                value_of = attrgetter(name)
                found = [row for row in found if value_of(row) == wanted]
        sort = query.get("sort", "")
        if sort.removeprefix("-") not in self.columns:
            return found
        key = attrgetter(sort.removeprefix("-"))
        stated = sorted((row for row in found if key(row) not in (None, "")), key=key, reverse=sort.startswith("-"))
        return stated + [row for row in found if key(row) in (None, "")] if len(stated) < len(found) else stated


PODS = RosterList(
    "pods",
    rosters.pods,
    PodEntry.__struct_fields__,
    ("namespace", "node", "owner", "state"),
    lambda pod: f"{pod.namespace}/{pod.name} {pod.node} {pod.owner} {pod.devices}",
)
WORKLOADS = RosterList(
    "workloads",
    rosters.workloads,
    WorkloadEntry.__struct_fields__,
    ("namespace", "kind"),
    lambda each: f"{each.namespace}/{each.name} {each.kind}/{each.name} {each.devices}",
)
