"""Which placements a change re-queues, and through what. Every step is a lookup in an index."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from planner.engine.fleet import advice
from planner.engine.fleet.changes import HubEvent
from planner.engine.fleet.hub import Hub
from planner.engine.fleet.results import Route
from planner.engine.fleet.schema import PLACEMENT_LABEL
from planner.engine.wording import listed
from planner.kube.kinds import labels_of
from planner.kube.objects import Key

_ANY_SET = "*"
Reached = Iterator[tuple[Key, Route]]


class Index:
    """Built on the hub as it is after the changes, which is what the controller's caches hold."""

    def __init__(self, hub: Hub) -> None:
        self.hub = hub
        self.by_binding: dict[Key, list[Key]] = defaultdict(list)
        self.by_score: dict[str, dict[str, list[Key]]] = defaultdict(lambda: defaultdict(list))  # then by namespace
        self.by_decided_cluster: dict[str, list[Key]] = defaultdict(list)
        self.bindings_by_set: dict[str, list[Key]] = defaultdict(list)
        # What the controller has no index for.
        self.misnamed_bindings: dict[str, list[Key]] = defaultdict(list)
        self.scores_in_cel: list[Key] = []
        self.balanced: list[Key] = []
        for key, placement in hub.placements.items():
            spec = placement.spec
            for name in spec.cluster_sets or (_ANY_SET,):
                self.by_binding[key[0], name].append(key)
            for configuration in spec.prioritizer_policy.configurations:
                coordinate = configuration.score_coordinate
                if coordinate and coordinate.type == "AddOn" and coordinate.add_on:
                    self.by_score[coordinate.add_on.resource_name][key[0]].append(key)
            for name in hub.decided(key):
                self.by_decided_cluster[name].append(key)
            if advice.cel_reads_scores(spec):
                self.scores_in_cel.append(key)
            if spec.number_of_clusters and any(entry.name == "Balance" for entry in advice.weights_in_force(spec)):
                self.balanced.append(key)
        for namespace, bindings in hub.bindings.items():
            for name, target in bindings.items():
                self.bindings_by_set[target].append((namespace, name))
                if name != target:
                    self.misnamed_bindings[name].append((namespace, name))

    def requeued(self, number: int, event: HubEvent) -> Reached:
        """The placements that the controller re-queues for the change with this number."""
        change = event.change
        route = Route(number)
        if change.kind == "ManagedClusterSetBinding":
            yield from self._from_binding((change.namespace, change.name), route)
        elif change.kind == "PlacementDecision":
            for obj in filter(None, (event.old, event.new)):
                key = (change.namespace, labels_of(obj).get(PLACEMENT_LABEL, ""))
                if key in self.hub.placements:
                    yield key, route
        elif change.kind == "ManagedCluster" and not event.old and not event.new:
            # Its labels, and so its sets, are not known. Decisions that name it are.
            yield from ((key, route) for key in self.by_decided_cluster[change.name])
        elif change.kind == "ManagedClusterSet" or not self.hub.broken_sets:
            yield from self._through_sets(event, route, self.bindings_by_set)

    def overlooked(self, event: HubEvent) -> Iterator[tuple[Key, str]]:
        """Placements that depend on the change, though the controller may not notice, and why not."""
        change = event.change
        route = Route(0)
        for key, found in self._through_sets(event, route, self.misnamed_bindings):
            yield key, f"OCM does not follow the binding {found.binding}, whose name and clusterSet differ"
        if self.hub.broken_sets and change.kind != "ManagedClusterSet":
            why = f"the invalid selector of {listed(self.hub.broken_sets)} stops OCM from following clusters and scores"
            yield from ((key, why) for key, _ in self._through_sets(event, route, self.bindings_by_set))
        if change.kind == "AddOnPlacementScore":
            yield from ((key, "it reads scores in CEL, which OCM does not watch") for key in self.scores_in_cel)

    def _through_sets(self, event: HubEvent, route: Route, bindings: dict[str, list[Key]]) -> Reached:
        change = event.change
        for name in self._sets_touched(event):
            for binding in bindings.get(name, ()):
                via = replace(route, cluster_set=name)
                if change.kind != "AddOnPlacementScore":
                    yield from self._from_binding(binding, via)
                    continue
                # For a score the controller asks only for the namespace, whatever sets the placement names.
                via = replace(via, binding="/".join(binding), score=f"{change.namespace}/{change.name}")
                yield from ((key, via) for key in self.by_score[change.name][binding[0]])

    def _sets_touched(self, event: HubEvent) -> list[str]:
        change = event.change
        if change.kind == "ManagedClusterSet":
            return [change.name]
        if change.kind == "ManagedCluster":  # the sets that it leaves, as well as those it joins
            versions = filter(None, (event.old, event.new))
            return sorted({name for obj in versions for name in self.hub.sets_of(labels_of(obj))})
        if change.kind == "AddOnPlacementScore" and (cluster := self.hub.clusters.get(change.namespace)):
            return self.hub.sets_of(cluster.labels)
        return []

    def _from_binding(self, binding: Key, route: Route) -> Reached:
        route = replace(route, binding="/".join(binding))
        for key in (*self.by_binding[binding], *self.by_binding[binding[0], _ANY_SET]):
            yield key, route
