"""Who uses the GPUs? What each namespace, workload, queue or label's value holds, waits for and may have."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from typing import Annotated

import msgspec
from msgspec import Meta

from planner.engine.results import Options, Progress
from planner.engine.wording import counted, spoken_time
from planner.engine.world import World
from planner.kube import quantity
from planner.kube.kinds import Obj, dig, name_of, namespace_of
from planner.kube.objects import ObjectSet
from planner.kube.versions import parse_time
from planner.questions.common import Params, Reply
from planner.questions.inputs import Flag, Offered
from planner.questions.record import Card, Names, Question
from planner.render.text import Table, shortened
from planner.survey.consumers import NONE, check_grouping, grouping, kinds_of
from planner.survey.gpu_hours import GpuKind, cost_of
from planner.survey.holdings import held_gpus, wanted_gpus
from planner.survey.plugins import is_gpu
from planner.survey.stocks import gpu_stocks

_DEVICE_QUOTA = ".deviceclass.resource.k8s.io/devices"


class UsageParams(Params):
    by: Annotated[
        str,
        Meta(max_length=323, title="Group by", description="namespace, workload, queue, or label:KEY."),
        Flag("--by", "GROUP"),
        Offered("groupings"),
    ] = "namespace"


class GpuConsumer(msgspec.Struct, kw_only=True):
    name: str
    gpus: float = 0
    models: dict[str, float] = {}
    gpus_waiting: float = 0
    oldest_wait: int | None = None  # seconds; None if nothing waits, or the snapshot does not say since when
    quota: dict[str, int] = {}  # by resource: a namespace's ResourceQuota, or a ClusterQueue's nominal quota
    cost: Decimal | None = None  # of what it holds, for the price list's period; None without a price for each node

    @property
    def waited(self) -> str:
        return "" if self.oldest_wait is None else spoken_time(timedelta(seconds=self.oldest_wait))


class Model(msgspec.Struct):
    name: str
    total: int
    used: float
    free: int  # wholly free, and healthy


class UsageAnswer(Reply, kw_only=True):
    by: str
    known: bool = True  # False where the import could not read what is in use
    cost_unit: str = ""  # "USD per hour"; empty without a price list
    groups: list[GpuConsumer] = []  # those that hold most first
    models: list[Model] = []

    def table(self) -> Table:
        rows: list[list[object]] = [
            [g.name, g.gpus, _amounts(g.models), g.gpus_waiting, g.waited, _amounts(g.quota)] for g in self.groups
        ]
        header = [self.by, "GPUs", "by model", "waiting", "oldest wait", "quota"]
        if not self.cost_unit:
            return header, rows
        costs = ("no price" if group.cost is None else group.cost for group in self.groups)
        return [*header, self.cost_unit], [[*row, cost] for row, cost in zip(rows, costs, strict=True)]

    def details(self) -> Iterator[str]:
        if self.known:
            rows: list[list[object]] = [[each.name, each.total, each.used, each.free] for each in self.models]
            yield shortened(["model", "total", "used", "free"], rows, "json")


def _amounts(amounts: dict[str, float] | dict[str, int]) -> str:
    return "; ".join(f"{amount} × {name}" for name, amount in amounts.items())


def _rounded(gpus: float) -> float:
    gpus = round(gpus, 2)
    return int(gpus) if gpus == int(gpus) else gpus


def _check(params: UsageParams, draft: list[Obj], names: Names) -> None:
    check_grouping(params.by)


def usage(world: World, draft: list[Obj], params: UsageParams, options: Options, progress: Progress) -> UsageAnswer:
    objects = world.cluster.objects
    answer = UsageAnswer(by=params.by)
    progress(0.1, "Counting GPUs")
    answer.models = _models(world)
    if hidden := objects.info.forbidden("Pod", "ResourceClaim", "ResourceSlice"):
        answer.known, answer.summary = False, f"Who uses the GPUs is unknown: the import could not list {hidden[0]}s."
        return answer
    now = parse_time(options.now) if options.now else world.cluster.now
    group_of = grouping(objects, params.by)
    held: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    priced: defaultdict[str, defaultdict[GpuKind, float]] = defaultdict(lambda: defaultdict(float))
    holdings = list(held_gpus(world))
    kinds = kinds_of(world, holdings if options.prices else [])
    for pod, model, gpus, row in holdings:
        name = group_of(pod)
        held[name][model] += gpus
        if kinds:
            priced[name][kinds[row, model]] += gpus
    waiting = defaultdict[str, float](float)
    waits = dict[str, int]()
    for pod, gpus, since in wanted_gpus(world):
        name = group_of(pod)
        waiting[name] += gpus
        if since and now and since < now:
            waits[name] = max(waits.get(name, 0), int((now - since).total_seconds()))
    quotas = _QUOTAS[params.by](objects) if params.by in _QUOTAS else {}
    for name in {*held, *waiting, *quotas}:
        models = {model: _rounded(gpus) for model, gpus in sorted(held[name].items(), key=lambda item: -item[1])}
        answer.groups.append(
            GpuConsumer(
                name=name,
                gpus=_rounded(sum(held[name].values())),
                models=models,
                gpus_waiting=_rounded(waiting[name]),
                oldest_wait=waits.get(name),
                quota=quotas.get(name, {}),
                cost=cost_of(priced[name], options.prices) if options.prices else None,
            )
        )
    answer.groups.sort(key=lambda group: (-group.gpus, -group.gpus_waiting, group.name))
    answer.summary = _summary(answer)
    answer.assumptions = ["A GPU counts as held once it is allocated, however busy it is."]
    if prices := options.prices:
        answer.cost_unit = prices.currency + ("" if prices.period == "once" else f" per {prices.period}")
        answer.assumptions.append("A node's price is shared equally among its GPUs, and idle ones are nobody's.")
    if waiting and not (options.now or objects.info.taken_at):
        answer.assumptions.append("The dump does not say when it was taken, so waits end at its newest timestamp.")
    return answer


def _models(world: World) -> list[Model]:
    found: dict[str, Model] = {}
    for row in (None, *world.cluster.present.nonzero()[0].tolist()):
        for stock in gpu_stocks(world, row):
            model = found.setdefault(stock.model, Model(stock.model, 0, 0, 0))
            model.total += stock.total
            model.used = _rounded(model.used + stock.used)
            model.free += stock.free
    return sorted(found.values(), key=lambda model: (-model.total, model.name))


def _namespace_quotas(objects: ObjectSet) -> dict[str, dict[str, int]]:
    """A quota with scopes limits only some of a namespace's pods, so it is left out."""
    found: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for quota in objects.of("ResourceQuota"):
        if dig(quota, "spec", "scopes") or dig(quota, "spec", "scopeSelector"):
            continue
        for name, hard in (dig(quota, "spec", "hard") or {}).items():
            resource = name.removeprefix("requests.").removesuffix(_DEVICE_QUOTA)
            by_plugin = name.startswith("requests.") and is_gpu(resource)
            by_claim = name.endswith(_DEVICE_QUOTA) and "gpu" in name
            if by_plugin or by_claim:
                limits = found[namespace_of(quota)]
                amount = quantity.amount(resource, hard)
                limits[resource] = min(amount, limits.get(resource, amount))
    return found


def _queue_quotas(objects: ObjectSet) -> dict[str, dict[str, int]]:
    found: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for queue in objects.of("ClusterQueue"):
        groups = dig(queue, "spec", "resourceGroups") or ()
        flavors = [flavor for group in groups for flavor in group.get("flavors") or ()]
        for flavor in flavors:
            for quota in flavor.get("resources") or ():
                name = quota.get("name") or ""
                if is_gpu(name):
                    found[name_of(queue)][name] += quantity.amount(name, quota.get("nominalQuota") or 0)
    return {name: dict(limits) for name, limits in found.items()}


_QUOTAS = {"namespace": _namespace_quotas, "queue": _queue_quotas}


def _summary(answer: UsageAnswer) -> str:
    total = sum(model.total for model in answer.models)
    holders = [group for group in answer.groups if group.gpus]
    held = _rounded(sum(group.gpus for group in answer.groups))
    waiting = _rounded(sum(group.gpus_waiting for group in answer.groups))
    if not total:
        summary = "The cluster has no GPUs."
    elif holders:
        most = next((group for group in holders if group.name != NONE), None)
        summary = f"{held:,} of {counted(total, 'GPU')} {'is' if held == 1 else 'are'} held"
        summary += f"; {most.name} holds {'the most, ' if most is holders[0] else ''}{most.gpus:,}." if most else "."
    else:
        summary = f"None of the {counted(total, 'GPU')} is held."
    if waiting:
        oldest = max(answer.groups, key=lambda group: group.oldest_wait or 0)
        summary += f" Waiting work asks for {waiting:,}"
        summary += f", and {oldest.name} has waited longest: {oldest.waited}." if oldest.oldest_wait else "."
    return summary


QUESTION = Question(
    title="Who uses the GPUs?",
    help="""List the GPUs that each namespace, workload, queue or team holds and waits for.

    It also gives each one's oldest wait and its quota, and the totals by model.""",
    params=UsageParams,
    options=("prices", "now"),
    draft="none",
    simulates=False,
    check=_check,
    run=usage,
    answer=UsageAnswer,
    passes=lambda answer: answer.known,
    phrase=lambda params, _: f"Who uses the GPUs, by {params.by.removeprefix('label:')}?",
    card=Card(70, "By team, workload or queue", "users", "Count them"),
)
