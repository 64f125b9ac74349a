"""A failure in words: a clause that follows a plural subject, as in "3 pods find their host port taken"."""

import numpy as np

from planner.engine.scheduler.cycle import Refusal
from planner.engine.scheduler.framework import Code, Failure
from planner.engine.wording import listed

_CAUSES: dict[Code, str] = {
    "cordoned": "find the nodes that suit them cordoned",
    "taint": "do not tolerate the {} taint of the nodes that suit them",
    "labels": "match no node's labels",
    "port": "find their host port taken",
    "volume-in-use": "need a volume that another pod holds",
    "volume-limit": "would exceed the volume limit of every suitable node",
    "volume-driver": "need the driver {}, which no suitable node has",
    "volume-missing": "cannot get their volumes on any suitable node",
    "volume-reach": "have volumes that no suitable node reaches",
    "volume-space": "find too little storage left for their volumes",
    "spread": "would break their topology spread constraints",
    "affinity": "would break pod affinity rules",
    "anti-affinity": "would break pod anti-affinity rules",
    "features": "need features that the nodes do not declare",
    "devices": "cannot get their devices",
    "numa": "cannot be aligned with the NUMA zones of any suitable node",
}
# Each follows "ruled out by".
_OBSTACLES: dict[Code, str] = {
    "cordoned": "a cordon",
    "taint": "the {} taint",
    "labels": "the pod's node selector or affinity",
    "resource": "a lack of free {}",
    "port": "a host port that is taken",
    "volume-in-use": "a volume that another pod holds",
    "volume-limit": "the limit on attached volumes",
    "volume-driver": "the lack of the driver {}",
    "volume-missing": "a volume that cannot be had there",
    "volume-reach": "a volume that is out of reach",
    "volume-space": "a lack of storage",
    "spread": "the pod's topology spread constraints",
    "affinity": "pod affinity rules",
    "anti-affinity": "pod anti-affinity rules",
    "features": "the lack of the feature {}",
    "devices": "a lack of suitable devices",
    "numa": "NUMA alignment",
}
_RESOURCES = {"pods": "pod slots", "cpu": "CPU"}


def resource_name(resource: str) -> str:
    return _RESOURCES.get(resource, resource)


def ruled_out_by(failure: Failure) -> str:
    return _OBSTACLES[failure.code].format(resource_name(failure.subject))


def cause_of(refusals: list[Refusal]) -> str:
    """Of one plugin's refusals."""
    code = max(refusals, key=lambda refusal: refusal.node_count).failure.code
    if code != "resource":
        subjects = dict.fromkeys(refusal.failure.subject for refusal in refusals if refusal.failure.code == code)
        return _CAUSES[code].format(listed(subjects).replace(" and ", " or "))
    everywhere = np.count_nonzero(np.logical_or.reduce([refusal.failure.nodes for refusal in refusals]))
    blocking = [resource_name(refusal.failure.subject) for refusal in refusals if refusal.node_count == everywhere]
    if not blocking:
        return "find no node with room for all of their requests at once"
    return f"find no node with enough free {listed(blocking)}"
