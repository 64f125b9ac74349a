"""A cluster's workloads as they grow: how many pods each wants in a period, and the pods that make the difference."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache

from planner.engine.cluster.owners import Ref, owners_of, parent_of, stays_with_node
from planner.engine.controllers.one_copy import one_copy
from planner.engine.controllers.replica_set import replicas_of
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import Obj, dig
from planner.kube.pods import Pod
from planner.survey.holdings import held_gpus, wanted_gpus

_REPLICATED = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")


@dataclass(eq=False)
class Growing:
    """One workload, or the like pods of a namespace that have no controller."""

    title: str
    pods: list[Pod]  # that it has now, running or not
    base: int = 0
    gpus: float = 0  # for each pod
    rate: Fraction = Fraction(0)
    models: list[Pod] = field(default_factory=list)  # its further pods copy these in turn
    runs: bool = False  # whether any pod of it has a node today
    patience: float = 0  # the part of a pod that it goes without before it gets a whole one

    def exact(self, period: int) -> Fraction:
        return self.base * _factor(self.rate, period)

    def wanted(self, period: int) -> int:
        """Growth compounds on the exact figure, which is then rounded up."""
        whole, part = divmod(self.exact(period), 1)
        return whole + (part > self.patience)

    def entry(self, number: int, mark: str = "grown") -> Entry:
        model = self.models[number % len(self.models)]
        return Entry(model.replace(name=f"{model.name}-{mark}-{number}"), "draft", self.title)


@lru_cache(maxsize=4096)
def _factor(rate: Fraction, period: int) -> Fraction:
    return (1 + rate) ** period


def workloads_of(sim: Simulation, rate_of: Callable[[Pod], Fraction]) -> list[Growing]:
    """Those with the largest pods come first. DaemonSets grow with the nodes."""
    objects = sim.objects
    found = dict[object, Growing]()
    for pod in objects.pods.values():
        if not (pod.finished or pod.deleting or stays_with_node(pod)):
            top = owners_of(objects, pod)[-1:]
            key = top[0] if top else (pod.namespace, pod.shape)
            found.setdefault(key, Growing(top[0].title if top else f"Pod/{pod.name}", [])).pods.append(pod)
    gpus: dict[tuple[str, str], float] = {}
    for pod, count in (
        *((h.pod, h.gpus) for h in held_gpus(sim.world)),
        *((w.pod, w.gpus) for w in wanted_gpus(sim.world)),
    ):
        gpus[pod.key] = gpus.get(pod.key, 0) + count
    for obj in (obj for kind in _REPLICATED for obj in objects.of(kind) if not parent_of(obj)):
        if (ref := Ref.of(obj)) in found:
            found[ref].base = replicas_of(obj)
        elif replicas_of(obj) and dig(obj, "spec", "template", "spec", "containers"):
            made = [entry.pod for entry in one_copy(sim, obj)[:1]]
            found[ref] = Growing(ref.title, [], replicas_of(obj), models=[_standing_alone(sim, pod) for pod in made])
    for each in found.values():
        each.base = each.base or len(each.pods)
        each.runs = any(map(sim.is_placed, each.pods))
        each.models = each.models or [_standing_alone(sim, pod) for pod in _in_proportion(each.pods)]
        each.gpus = sum(gpus.get(pod.key, 0) for pod in each.pods) / max(len(each.pods), 1)
        each.rate = rate_of((each.pods or each.models)[0]) if each.models else Fraction(0)
    return sorted((each for each in found.values() if each.models), key=_size, reverse=True)


def round_evenly(workloads: list[Growing]) -> None:
    """Steps of the golden ratio spread the thresholds evenly over any run of like workloads, so that totals hold."""
    for place, each in enumerate(workloads):
        each.patience = (0.5 + place * (math.sqrt(5) - 1) / 2) % 1


def _size(workload: Growing) -> tuple[float, int, int]:
    requests = workload.models[0].shape.requests
    return workload.gpus, requests.get("cpu", 0), requests.get("memory", 0)


def _in_proportion(pods: list[Pod]) -> list[Pod]:
    """One pod if all are alike. Else all, the commonest kind first: a job has more workers than launchers."""
    shapes = [pod.shape for pod in pods]
    counts = {shape: shapes.count(shape) for shape in dict.fromkeys(shapes)}
    return pods[:1] if len(counts) == 1 else sorted(pods, key=lambda pod: -counts[pod.shape])


def _standing_alone(sim: Simulation, pod: Pod) -> Pod:
    """A pod whose copies get devices of their own, and share no volume with it."""
    metadata = {key: pod.metadata[key] for key in ("ownerReferences", "annotations") if key in pod.metadata}
    own = {"resourceClaims": list(_own_claims(sim, pod))} if pod.claims else {}
    return pod.replace(node="", status={}, metadata=metadata, own_spec=own)


def _own_claims(sim: Simulation, pod: Pod) -> Iterator[Obj]:
    devices = sim.world.devices
    for use, written in zip(pod.claims, pod.own_spec["resourceClaims"], strict=True):
        claim = devices.claims.get((pod.namespace, use.claim))
        has_template = (pod.namespace, use.template) in devices.library["ResourceClaimTemplate"]
        if has_template or claim is None or len(claim.consumers) > 1:  # one that several pods share stays shared
            yield written
            continue
        metadata = {"name": f"like/{use.claim}", "namespace": pod.namespace}
        head = {"apiVersion": claim.obj["apiVersion"], "kind": "ResourceClaimTemplate", "metadata": metadata}
        devices.put(head | {"spec": {"spec": claim.obj.get("spec")}})
        yield {"name": use.name, "resourceClaimTemplateName": metadata["name"]}


def headroom_pods(workloads: list[Growing], period: int, share: Fraction) -> Iterator[Entry]:
    """That share more of everything. Fractions are carried on to the next workload, not each rounded up."""
    owed = Fraction(0)
    made = 0
    if not share:
        return
    for each in workloads:
        owed += each.wanted(period) * share
        yield from (each.entry(number, "spare") for number in range(math.ceil(owed) - made))
        made = math.ceil(owed)
