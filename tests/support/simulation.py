"""Simulate small clusters in tests."""

from planner.engine.results import Options
from planner.engine.world import World
from planner.kube.objects import ObjectSet
from planner.questions.simulate import simulate
from tests.support.build import obj, pod


def answer_for(snapshot, draft, **options):
    return simulate(World(ObjectSet(snapshot)), draft, Options(**options))


def nodes_of(answer):
    return {result.name: result.node for result in answer.pods}


def explanation_of(answer, name):
    return answer.explanations[next(result for result in answer.pods if result.name == name).explanation]


def running(name, node, owner=None, **more):
    """`owner` is "Kind/name"."""
    made = pod(name, nodeName=node, **more) | {"status": {"phase": "Running"}}
    if owner:
        kind, _, owner_name = owner.partition("/")
        made["metadata"]["ownerReferences"] = [{"kind": kind, "name": owner_name, "controller": True}]
    return made


def priority_class(name, value, **more):
    return obj("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **more)


def budget(name, allowed=None, **spec):
    status = {} if allowed is None else {"status": {"disruptionsAllowed": allowed}}
    selector = {"selector": {"matchLabels": {"app": name}}}
    return obj("policy/v1", "PodDisruptionBudget", name, "default", spec=selector | spec, **status)


def configuration(*profiles, **more):
    kind = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    return kind | {"profiles": list(profiles)} | more


def hidden(*kinds):
    return {"apiVersion": "stowplan/v1", "kind": "SnapshotInfo", "kinds": dict.fromkeys(kinds, "forbidden")}
