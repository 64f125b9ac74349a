"""What a job needs of a queue, and which flavors suit it. None of it depends on what is running."""

from typing import NamedTuple

from planner.engine.kueue.jobs import JobPart, PodKind
from planner.engine.kueue.queues import Flavor, Queue, ResourceGroup, Setup
from planner.engine.kueue.quota import Slot
from planner.engine.kueue.reasons import QueueReason
from planner.kube.kinds import dig
from planner.kube.requests import Amounts
from planner.kube.selectors import REQUIRED, first_untolerated, matches, requirements, show_taint

# For each need, the usage that each suitable flavor would take.
Least = list[list[list[tuple[Slot, int]]]]


class FlavorNeed(NamedTuple):
    """The resources that a pod set, or a leader with its workers, must get from one flavor."""

    team: str  # the first pod set's name
    amounts: Amounts
    askers: dict[str, list[str]]  # the resources by pod set; none for one that only follows its group
    options: list[tuple[str, QueueReason | None]]  # each flavor in the queue's order, and why it does not suit


class FlavorNeeds:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._needs: dict[tuple[Queue, tuple[JobPart, ...]], list[FlavorNeed]] = {}
        self._least: dict[tuple[Queue, tuple[JobPart, ...]], Least] = {}

    def of(self, queue: Queue, parts: tuple[JobPart, ...]) -> list[FlavorNeed]:
        found = self._needs.get((queue, parts))
        if found is None:
            teams: dict[object, list[JobPart]] = {}
            for index, part in enumerate(parts):
                teams.setdefault((part.pods.topology and part.pods.topology.group) or index, []).append(part)
            found = self._needs[queue, parts] = [need for team in teams.values() for need in self._of_team(queue, team)]
        return found

    def least(self, queue: Queue, parts: tuple[JobPart, ...]) -> Least:
        """With as few pods as the job accepts. Devices, which run out most often, sort last and so come first."""
        found = self._least.get((queue, parts))
        if found is None:
            found = self._least[queue, parts] = [
                [
                    [((flavor, resource), count) for resource, count in reversed(need.amounts.items())]
                    for flavor, misfit in need.options
                    if not misfit
                ]
                for need in self.of(queue, tuple(part._replace(size=part.least) for part in parts))
            ]
        return found

    def _of_team(self, queue: Queue, team: list[JobPart]) -> list[FlavorNeed]:
        counted = {"pods": 1} if "pods" in queue.group_of else {}
        asked = {part.name: {n: c * part.size for n, c in (part.pods.charged | counted).items()} for part in team}
        totals: Amounts = {}
        for amounts in asked.values():
            for resource, count in amounts.items():
                totals[resource] = totals.get(resource, 0) + count
        name = team[0].name
        needs = [
            FlavorNeed(name, {}, {}, [("", QueueReason("not-covered", queue.name, resource, count, pod_set=name))])
            for resource, count in totals.items()
            if count and resource not in queue.group_of and not self._setup.settings.ignores_uncovered
        ]
        for group in queue.groups:
            if amounts := {resource: totals[resource] for resource in sorted(group.resources) if resource in totals}:
                askers = {part: [resource for resource in own if resource in amounts] for part, own in asked.items()}
                askers = {part: resources for part, resources in askers.items() if resources or not asked[part]}
                options = [(flavor, self._misfit(queue, group, flavor, team)) for flavor in group.flavors]
                needs.append(FlavorNeed(name, amounts, askers, options))
        return needs

    def _misfit(self, queue: Queue, group: ResourceGroup, name: str, team: list[JobPart]) -> QueueReason | None:
        flavor = self._setup.flavors[name]
        for part in team:
            if reason := _topology_misfit(queue, group, flavor, part.pods) or _node_misfit(flavor, part.pods):
                return reason._replace(pod_set=part.name)
        return None


def _topology_misfit(queue: Queue, group: ResourceGroup, flavor: Flavor, pods: PodKind) -> QueueReason | None:
    request = pods.topology
    if request is None:
        return (
            QueueReason("flavor-needs-topology", flavor.name) if flavor.topology and not queue.only_topology else None
        )
    if not flavor.topology:
        return (
            None
            if pods.requests.keys().isdisjoint(group.resources)
            else QueueReason("flavor-lacks-topology", flavor.name)
        )
    for level in (request.level, *(level for level, _ in request.slices)):
        if level and level not in flavor.levels:
            return QueueReason("flavor-lacks-level", flavor.name, level)
    return None


def _node_misfit(flavor: Flavor, pods: PodKind) -> QueueReason | None:
    """Only the labels that the flavor sets can rule it out."""
    spec, labels = pods.placement, flavor.labels
    if taint := first_untolerated(flavor.taints, [*(spec.get("tolerations") or ()), *flavor.tolerations]):
        return QueueReason("taint", flavor.name, show_taint(taint))
    for key, value in (spec.get("nodeSelector") or {}).items():
        if labels.get(key, value) != value:
            return QueueReason("node-labels", flavor.name, f"{key}={labels[key]}")
    terms = [
        tuple(rule for rule in requirements(term.get("matchExpressions")) if rule.key in labels)
        for term in dig(spec, "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms") or ()
    ]
    if terms and not any(matches(term, labels) for term in terms):
        key = next(rule.key for rule in terms[0] if not rule.accepts(labels[rule.key]))
        return QueueReason("node-labels", flavor.name, f"{key}={labels[key]}")
    return None
