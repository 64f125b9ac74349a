"""Who holds each physical GPU, and who waits for one. A share or a partition counts as its part of a GPU."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from planner.engine.dra.results import DeviceView, Holder
from planner.engine.dra.views import device_views
from planner.engine.world import World
from planner.kube import quantity
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, dig, has_condition, name_of, namespace_of
from planner.kube.kinds.kueue import QUEUE_LABEL, WORKLOAD
from planner.kube.pods import Pod
from planner.kube.versions import parse_time
from planner.survey.asked import GpuCounter
from planner.survey.plugins import gpu_cards, plugin_stocks
from planner.survey.stocks import twin_models


class Held(NamedTuple):
    pod: Pod  # for a claim that no pod uses, a stand-in that the claim owns
    model: str
    gpus: float
    row: int | None  # of the node; None for a GPU on the network


class Wanted(NamedTuple):
    pod: Pod  # for a queued job, a stand-in that the job owns
    gpus: float
    since: datetime | None


def held_gpus(world: World) -> Iterator[Held]:
    cluster = world.cluster
    for row in cluster.present.nonzero()[0].tolist():
        views = device_views(world.devices, row)
        for cards in gpu_cards(cluster, row):
            twins = twin_models(views, plugin_stocks(cluster, row)) if views else {}
            resources = set(cards.resources)
            for pod in cluster.pods_on[row].values():
                if not resources.isdisjoint(pod.shape.requests) and (gpus := cards.taken(pod.shape.requests)):
                    yield Held(pod, twins.get(cards.model, cards.model), float(gpus), row)
        yield from _claimed(world, views, row)
    yield from _claimed(world, device_views(world.devices, None), None)


def _claimed(world: World, views: list[DeviceView], row: int | None) -> Iterator[Held]:
    held = [view for view in views if view.category == "gpu" and not all(each.admin for each in view.holders)]
    models = {(view.driver, view.pool, view.name): view.model for view in views}
    # What a GPU has lost to partitions is shared out among them by their memory.
    partitioned: Counter[tuple[str, str, str]] = Counter()
    for view in held:
        partitioned[view.driver, view.pool, view.parent] += view.memory or 1
    for view in held:
        parent = view.driver, view.pool, view.parent
        gpus = view.parent_used * (view.memory or 1) / partitioned[parent] if view.parent else view.used
        model = models.get(parent) or view.model or view.driver
        holders = [each for each in view.holders if not each.admin]
        shares = [_share(view, holder) for holder in holders]
        for holder, share in zip(holders, shares, strict=True):
            pods = _users(world, holder)
            yield from (Held(pod, model, gpus * share / sum(shares) / len(pods), row) for pod in pods)


def _share(view: DeviceView, holder: Holder) -> float:
    """The largest part that it takes of any of the device's capacities."""
    whole = {name.rpartition("/")[2]: quantity.parse(value) for name, value in view.capacity.items()}
    parts = (
        quantity.parse(value) / total
        for name, value in (holder.consumed or {}).items()
        if (total := whole.get(name.rpartition("/")[2]))
    )
    return float(max(parts, default=0)) or 1


def _users(world: World, holder: Holder) -> list[Pod]:
    found = (world.cluster.objects.pods.get((holder.namespace, name.rpartition("/")[2])) for name in holder.pods)
    owner = {"kind": "ResourceClaim", "name": holder.claim}
    return [pod for pod in found if pod] or [_stand_in(holder.namespace, owner, {})]


def _stand_in(namespace: str, owner: Obj, template: Obj, labels: Obj | None = None) -> Pod:
    metadata = {
        "name": owner["name"],
        "namespace": namespace,
        "labels": (dig(template, "metadata", "labels") or {}) | (labels or {}),
        "ownerReferences": [owner | {"controller": True}],
    }
    return Pod.from_object({"metadata": metadata, "spec": template.get("spec") or {}})


def wanted_gpus(world: World) -> Iterator[Wanted]:
    """By pods that have no node, and by Kueue's jobs that have no pods yet."""
    objects = world.cluster.objects
    counted = set[tuple[str, str]]()
    counter = GpuCounter(world)

    def asked(pod: Pod) -> float:
        claims = {(pod.namespace, use.claim) for use in pod.claims if use.claim}
        if claims and (claims <= counted or world.devices.held_by(pod)):  # another pod's too, or held already
            return counter.by_plugin(pod)
        counted.update(claims)
        return counter.by_plugin(pod) + counter.by_claims(pod)

    for pod in objects.pods.values():
        if not pod.node and pod.pending and not pod.deleting and (gpus := asked(pod)):
            yield Wanted(pod, gpus, _created(pod.metadata))
    for job in filter(_waits_without_pods, objects.of(WORKLOAD)):
        own = {"apiVersion": job["apiVersion"], "kind": "Workload", "name": name_of(job)}
        owner = next(iter(dig(job, "metadata", "ownerReferences") or ()), own)
        for pod_set in dig(job, "spec", "podSets") or ():
            queue = {QUEUE_LABEL: dig(job, "spec", "queueName") or ""}
            pod = _stand_in(namespace_of(job), owner, pod_set.get("template") or {}, queue)
            if gpus := asked(pod) * pod_set.get("count", 1):
                yield Wanted(pod, gpus, _created(job["metadata"]))


def _waits_without_pods(job: Obj) -> bool:
    has_pods = any(owner.get("kind") == "Pod" for owner in dig(job, "metadata", "ownerReferences") or ())
    over = dig(job, "spec", "active") is False or has_condition(job, "Finished")
    return not (has_pods or over or dig(job, "status", "admission"))


def _created(metadata: Obj) -> datetime | None:
    try:
        return parse_time(metadata.get("creationTimestamp"))
    except InputError:
        return None
