"""A hub's objects, typed and indexed. Only its decisions change; any other change builds a new Hub."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from planner.engine.fleet import schema
from planner.engine.fleet.members import Member, Scores, read_member, read_scores
from planner.engine.fleet.results import ClusterGroup, Stage
from planner.engine.fleet.selecting import Misconfigured, miss, set_selector
from planner.kube.kinds import name_of, namespace_of
from planner.kube.objects import Key, ObjectSet
from planner.kube.selectors import Requirement, Selector, matches

if TYPE_CHECKING:
    from planner.engine.fleet.cel import Evaluator


def time_of(objects: ObjectSet) -> datetime:
    """The snapshot's time. Objects that mention none are taken to be from before any score or toleration ran out."""
    return objects.taken_at() or datetime.fromtimestamp(0, UTC)


class Hub:
    def __init__(self, objects: ObjectSet, now: datetime) -> None:
        self.now, self.info = now, objects.info
        self.clusters = {
            member.name: member for member in map(read_member, sorted(objects.of("ManagedCluster"), key=name_of))
        }
        self.sets: dict[str, Selector | None] = {}
        self.broken_sets: dict[str, str] = {}  # those whose selector is invalid, and why
        for (_, name), cluster_set in _typed(objects, schema.ManagedClusterSet).items():
            try:
                self.sets[name] = set_selector(name, cluster_set)
            except Misconfigured as error:
                self.sets[name], self.broken_sets[name] = None, str(error)
        # By namespace, each binding's name and the set in its spec. Deciding reads only the name.
        self.bindings: dict[str, dict[str, str]] = {}
        for (namespace, name), binding in _typed(objects, schema.ManagedClusterSetBinding).items():
            self.bindings.setdefault(namespace, {})[name] = binding.spec.cluster_set
        self.placements = _typed(objects, schema.Placement)
        self.scores: dict[Key, Scores] = {}
        for obj in objects.of("AddOnPlacementScore"):
            self.scores[namespace_of(obj), name_of(obj)] = read_scores(obj)
        self.groups = _decision_groups(_typed(objects, schema.PlacementDecision))
        # How many decisions name each cluster, which is what Balance weighs.
        self.load = Counter(name for key in self.groups for name in self.decided(key))
        # What `filters.by_sets` found, by namespace and clusterSets. Most placements share one answer.
        self.available: dict[tuple[str, tuple[str, ...]], tuple[list[Member], Stage]] = {}
        self._misses: dict[tuple[Requirement, str], dict[str, str]] = {}
        self._members: dict[str, frozenset[str]] = {}

    def decided(self, key: Key) -> list[str]:
        return sorted(name for group in self.groups.get(key, ()) for name in group.clusters)

    def record(self, key: Key, groups: list[ClusterGroup]) -> None:
        self.load.subtract(self.decided(key))
        self.groups[key] = groups
        self.load.update(self.decided(key))

    def members(self, set_name: str) -> frozenset[str]:
        if set_name not in self._members:
            selector = self.sets[set_name]
            self._members[set_name] = frozenset(n for n, c in self.clusters.items() if matches(selector, c.labels))
        return self._members[set_name]

    def misses(self, part: Requirement, noun: Literal["label", "claim"]) -> dict[str, str]:
        """The clusters that fail a requirement, and why. Placements tend to ask the same few."""
        if (part, noun) not in self._misses:
            values = [(c.labels if noun == "label" else c.claims).get(part.key) for c in self.clusters.values()]
            whys = {value: miss(part, value, noun) for value in set(values)}
            pairs = zip(self.clusters, values, strict=True)
            self._misses[part, noun] = {name: whys[value] for name, value in pairs if whys[value]}
        return self._misses[part, noun]

    def sets_of(self, labels: Mapping[str, str]) -> list[str]:
        return [name for name, selector in self.sets.items() if matches(selector, labels)]

    def bound_sets(self, namespace: str) -> list[str]:
        return [name for name in self.bindings.get(namespace, ()) if name in self.sets]

    @cached_property
    def cel(self) -> "Evaluator":
        from planner.engine.fleet.cel import Evaluator  # loading CEL is slow, and most placements have none

        return Evaluator(self.scores)


def _typed(objects: ObjectSet, kind: type[schema.R]) -> dict[Key, schema.R]:
    return {key: schema.read(obj, kind) for key, obj in sorted(objects.by_kind.get(kind.__name__, {}).items())}


def _decision_groups(decisions: dict[Key, schema.PlacementDecision]) -> dict[Key, list[ClusterGroup]]:
    """By the placement that their label names. Decisions without that label are kept under an empty name."""
    found: dict[Key, dict[int, ClusterGroup]] = defaultdict(dict)
    for (namespace, _), decision in decisions.items():
        labels = decision.metadata.labels
        written = labels.get(schema.GROUP_INDEX_LABEL, "")
        index = int(written) if written.isdecimal() and len(written) < 10 else 0
        groups = found[namespace, labels.get(schema.PLACEMENT_LABEL, "")]
        group = groups.setdefault(index, ClusterGroup(index, labels.get(schema.GROUP_NAME_LABEL, ""), []))
        group.clusters = sorted(group.clusters + [entry.cluster_name for entry in decision.status.decisions])
    return {key: [groups[index] for index in sorted(groups)] for key, groups in found.items()}
