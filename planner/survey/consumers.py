"""Whom a pod's GPUs count for, and a sample of what each holds, small enough to keep for every hour."""

from collections import Counter, defaultdict
from collections.abc import Callable

from planner.engine.cluster.owners import owners_of, workload_of
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.kinds import dig, labels_of
from planner.kube.kinds.kueue import QUEUE_LABEL
from planner.kube.names import qualified_name
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod
from planner.survey.gpu_hours import OTHERS, GpuKind, Sample
from planner.survey.holdings import Held, held_gpus
from planner.survey.pools import priced_as
from planner.survey.stocks import gpu_stocks

NONE = "(none)"
_MOST_GROUPS, _MOST_LABELS = 200, 8
# Labels whose keys hold one of these words are kept in a sample, in this order.
_TEAM_WORDS = ("team", "cost", "project", "department", "tenant", "owner", "business", "billing", "environment")


def check_grouping(by: str) -> None:
    kind, _, key = by.partition(":")
    if by not in ("namespace", "workload", "queue") and not (kind == "label" and key):
        raise InputError(f"{by!r} is not namespace, workload, queue or label:KEY", field="by")
    if key and (problems := qualified_name(key)):
        raise InputError(f"{key}: {problems[0]}", field="by")


def grouping(objects: ObjectSet, by: str) -> Callable[[Pod], str]:
    """`by` is namespace, workload, queue or label:KEY."""

    def label(pod: Pod, key: str) -> str:
        """The pod's own, else its controllers'."""
        if pod.labels.get(key):
            return pod.labels[key]
        owners = (objects.get(owner.kind, owner.name, pod.namespace) for owner in owners_of(objects, pod))
        return next((labels_of(owner)[key] for owner in owners if owner and labels_of(owner).get(key)), "")

    def by_queue(pod: Pod) -> str:
        local = label(pod, QUEUE_LABEL)
        cluster_queue = dig(objects.get("LocalQueue", local, pod.namespace), "spec", "clusterQueue")
        return cluster_queue or (f"{pod.namespace}/{local}" if local else NONE)

    def by_label(pod: Pod) -> str:
        key = by.removeprefix("label:")
        return label(pod, key) or labels_of(objects.get("Namespace", pod.namespace) or {}).get(key) or NONE

    def by_workload(pod: Pod) -> str:
        return f"{pod.namespace}/{workload_of(objects, pod) or f'Pod/{pod.name}'}"

    return {"namespace": lambda pod: pod.namespace, "workload": by_workload, "queue": by_queue}.get(by, by_label)


def sample_of(world: World) -> Sample:
    objects = world.cluster.objects
    held = list(held_gpus(world))
    kind_at = kinds_of(world, held)
    places = {kind: place for place, kind in enumerate(dict.fromkeys(kind_at.values()))}
    sample = Sample(list(places), {})
    for by in ("namespace", "queue", "workload", *(f"label:{key}" for key in _team_labels(objects, held))):
        group_of = grouping(objects, by)
        totals = defaultdict[str, float](float)
        names = [group_of(each.pod) for each in held]
        for name, each in zip(names, held, strict=True):
            totals[name] += each.gpus
        largest = set(sorted(totals, key=lambda name: -totals[name])[:_MOST_GROUPS])
        groups = sample.groups[by] = {}
        for name, each in zip(names, held, strict=True):
            own = groups.setdefault(name if name in largest else OTHERS, {})
            kind = places[kind_at[each.row, each.model]]
            own[kind] = round(own.get(kind, 0) + each.gpus, 6)
    return sample


def kinds_of(world: World, held: list[Held]) -> dict[tuple[int | None, str], GpuKind]:
    """By node and model."""
    return {place: _kind(world, each) for place, each in {(each.row, each.model): each for each in held}.items()}


def _kind(world: World, held: Held) -> GpuKind:
    if held.row is None:
        return GpuKind(held.model, "", "", "", 0)
    labels = world.cluster.nodes.labels[held.row]
    on_node = sum(stock.total for stock in gpu_stocks(world, held.row))
    return GpuKind(held.model, *priced_as(labels), on_node)


def _team_labels(objects: ObjectSet, held: list[Held]) -> list[str]:
    keys: Counter[str] = Counter()
    for pod in {each.pod.labels: each.pod for each in held}.values():
        owners = [owner.find(objects) for owner in owners_of(objects, pod)]
        keys.update({*pod.labels, *(key for owner in owners if owner for key in labels_of(owner))})
    keys.update(key for namespace in objects.of("Namespace") for key in labels_of(namespace))
    found = (key for word in _TEAM_WORDS for key in sorted(keys) if word in key.rpartition("/")[2].lower())
    return list(dict.fromkeys(found))[:_MOST_LABELS]
