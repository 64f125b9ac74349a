"""NodeDeclaredFeatures: a node must declare every feature that the pod's spec calls for."""

from collections.abc import Iterable

import numpy as np

from planner.engine.cluster.nodes import Mask
from planner.engine.scheduler.framework import Change, Event, Failure, Plugin, Rule
from planner.kube.features import FEATURES, declared_features, needed_features
from planner.kube.pods import Pod

REASON = "node(s) didn't match Pod's required features"


class NodeDeclaredFeatures(Plugin):
    name = "NodeDeclaredFeatures"
    unblocked_by = {
        Change.NODE_UPDATED: "a node's declared features change",
        Change.NODE_ADDED: "a node is added",
        Change.POD_UPDATED: "the features that the pod needs change",
    }
    registry = FEATURES

    def needs(self, pod: Pod) -> list[str]:
        return needed_features(pod.shape, self.cluster.version, self.registry)

    def rule_for(self, pod: Pod) -> Rule | None:
        needed = self.needs(pod)
        nodes = self.cluster.nodes.objects
        if not needed:
            return None
        declared = [declared_features(node) for node in nodes]
        # The gate is on by default from 1.36. Before that, nodes that declare features show that it was turned on.
        if self.cluster.version < (1, 36) and not any(declared):
            return None
        return _Rule({name: np.array([name in features for features in declared], np.bool_) for name in needed})

    def could_help(self, pod: Pod, event: Event) -> bool:
        old, new = event.old, event.new
        if event.change == Change.POD_UPDATED and isinstance(old, Pod) and isinstance(new, Pod):
            try:
                return (new.key, new.uid) == (pod.key, pod.uid) and self.needs(old) != self.needs(new)
            except ValueError as error:  # in doubt, try again
                self.warnings.add(f"The features that {pod.full_name} needs are not known: {error}.")
                return True
        if event.change == Change.NODE_UPDATED and isinstance(old, dict) and isinstance(new, dict):
            return declared_features(old) != declared_features(new)
        return event.change == Change.NODE_ADDED


class _Rule(Rule):
    static = True

    def __init__(self, declaring: dict[str, Mask]) -> None:
        self.declaring = declaring

    def filter(self, pod: Pod, candidates: Mask) -> Mask:
        return np.logical_and.reduce(list(self.declaring.values()))

    def failures(self, pod: Pod, failed: Mask) -> Iterable[Failure]:
        for name, declaring in self.declaring.items():
            yield Failure(
                REASON, failed & ~declaring, detail=f"They do not declare {name}.", code="features", subject=name
            )
