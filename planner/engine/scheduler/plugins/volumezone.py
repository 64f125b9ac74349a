"""VolumeZone: a bound volume's zone and region labels must include the node's."""

from collections.abc import Iterable

from planner.engine.cluster.nodes import Mask
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.framework import Change, Failure, Plugin, Rule, Unschedulable
from planner.engine.scheduler.volumes import claim_names, claims_of, volume_of
from planner.kube.kinds import ZONE, dig, labels_of
from planner.kube.pods import Pod
from planner.kube.selectors import Requirement, show_selector

_REGION = "topology.kubernetes.io/region"
# Each label, and the one that stands in for it on a node that lacks it.
_LABELS = {
    ZONE: ZONE,
    _REGION: _REGION,
    "failure-domain.beta.kubernetes.io/zone": ZONE,
    "failure-domain.beta.kubernetes.io/region": _REGION,
}


class VolumeZone(Plugin):
    name = "VolumeZone"
    unblocked_by = {Change.NODE_ADDED: "a node is added in the volume's zone"}

    def rule_for(self, pod: Pod) -> Rule | None:
        return _Rule(self.cluster) if claim_names(pod) else None


class _Rule(Rule):
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.wanted: list[Requirement] = []

    def begin(self, pod: Pod) -> None:
        self.wanted = []
        for claim in claims_of(self.cluster.objects, pod):
            volume = volume_of(self.cluster.objects, claim)
            if volume is None and (name := dig(claim, "spec", "volumeName")):
                raise Unschedulable(f'persistentvolume "{name}" not found')
            labels = labels_of(volume or {})
            self.wanted += [Requirement(key, "In", tuple(labels[key].split("__"))) for key in _LABELS if key in labels]

    def filter(self, pod: Pod, candidates: Mask) -> Mask | None:
        if not self.wanted:
            return None
        nodes = self.cluster.nodes
        allowed = nodes.all()
        for wanted in self.wanted:
            stand_in = nodes.meeting(wanted._replace(key=_LABELS[wanted.key])) & (nodes.domains(wanted.key).codes < 0)
            allowed &= nodes.meeting(wanted) | stand_in
        # A node with none of the labels is taken to be in a cluster of one zone.
        return allowed | nodes.matching(tuple(Requirement(key, "DoesNotExist") for key in _LABELS))

    def unequipped(self, pod: Pod) -> Mask | None:
        passing = self.filter(pod, self.cluster.nodes.all())
        return None if passing is None else ~passing

    def failures(self, pod: Pod, failed: Mask) -> Iterable[Failure]:
        detail = f"The pod's volumes are in {show_selector(tuple(self.wanted))}."
        yield Failure("node(s) had no available volume zone", failed, detail=detail, code="volume-reach")
