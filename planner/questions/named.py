"""The one pod or workload of a snapshot that a typed name stands for."""

from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import chain
from typing import NamedTuple

from planner.engine.cluster.owners import owners_of, parent_of
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, dig, has_condition, name_of, namespace_of
from planner.kube.kinds.kueue import WORKLOAD
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod
from planner.kube.workloads import WORKLOAD_KINDS

_SHORT_KINDS = {"po": "pod", "deploy": "deployment", "sts": "statefulset", "ds": "daemonset", "rs": "replicaset"}


class Named(NamedTuple):
    kind: str  # its key
    namespace: str
    name: str
    pods: list[Pod]
    obj: Obj | None  # None for a pod, and for a controller that only its pods tell of

    @property
    def full_name(self) -> str:
        return f"{self.namespace}/{self.kind.partition('.')[0]}/{self.name}"

    @property
    def title(self) -> str:
        return self.name if self.kind == "Pod" else f"{self.kind.partition('.')[0]} {self.name}"

    @property
    def wants_pods(self) -> bool:
        ended = has_condition(self.obj or {}, "Complete", "Failed", "Finished")
        return not ended and self.kind != "CronJob" and dig(self.obj, "spec", "replicas") != 0


def find_named(objects: ObjectSet, text: str, namespace: str) -> Named:
    """NAMESPACE/NAME or NAMESPACE/KIND/NAME; or, as kubectl takes them in `namespace`, NAME or KIND/NAME."""
    *before, name = text.strip().split("/")
    namespace = namespace or "default"
    if not name or len(before) > 2 or not all(before):
        raise InputError(f"{text!r:.80} is not NAMESPACE/NAME or NAMESPACE/KIND/NAME")
    readings = [(before[0], "".join(before[1:]))] if before else [(namespace, "")]
    if len(before) == 1:
        readings.append((namespace, before[0]))
    for where, kind in readings:
        found = [each for each in _all_in(objects, where) if each.name == name and _is_kind(each.kind, kind)]
        if found := _outermost(found):
            if found[1:]:
                raise InputError(f"say which {name}: {' or '.join(each.full_name for each in found)}")
            return found[0]
    where = readings[0][0]
    if objects.info.forbidden("Pod"):
        raise InputError(f"cannot look for {where}/{name}: the import could not list Pods")
    elsewhere: Iterator[str] = (f"{other}/{name}" for other, same in objects.pods if same == name)
    others = (obj for kind in sorted(WORKLOAD_KINDS) for obj in objects.of(kind) if name_of(obj) == name)
    elsewhere = chain(elsewhere, (f"{namespace_of(obj)}/{name}" for obj in others if namespace_of(obj) != where))
    near = (f"{where}/{each}" for each in get_close_matches(name, [each.name for each in _all_in(objects, where)], 1))
    guess = next(elsewhere, None) or next(near, None)
    advice = f"; did you mean {guess}?" if guess else ""
    raise InputError(f"the snapshot has no pod, workload or job {where}/{name}{advice}")


def _is_kind(key: str, typed: str) -> bool:
    kind, typed = key.partition(".")[0].lower(), typed.partition(".")[0].lower()
    return _SHORT_KINDS.get(typed, typed) in ("", kind, f"{kind}s")


def _outermost(found: list[Named]) -> list[Named]:
    """Namesakes with the same pods are one thing: a job and what it makes."""
    distinct = {frozenset(pod.key for pod in each.pods) or each.kind: each for each in found}
    return list(distinct.values())


def _all_in(objects: ObjectSet, namespace: str) -> list[Named]:
    pods = [pod for pod in objects.pods.values() if pod.namespace == namespace and not pod.deleting]
    owned: defaultdict[tuple[str, str], list[Pod]] = defaultdict(list)
    for pod in pods:
        for owner in owners_of(objects, pod):
            owned[owner.kind, owner.name].append(pod)
    for kind in (*sorted(WORKLOAD_KINDS), WORKLOAD):
        for obj in objects.of(kind):
            if namespace_of(obj) == namespace:
                owned.setdefault((kind, name_of(obj)), [])
                if kind == WORKLOAD and (job := parent_of(obj)) and job.kind != "Pod":  # which the snapshot may lack
                    owned.setdefault((job.kind, job.name), [])
    found = [Named("Pod", namespace, pod.name, [pod], None) for pod in pods]
    return found + [
        Named(kind, namespace, name, own, objects.get(kind, name, namespace)) for (kind, name), own in owned.items()
    ]
