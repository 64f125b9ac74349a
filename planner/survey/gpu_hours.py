"""GPU-hours for each group, from samples of who held the GPUs."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

import msgspec

from planner.engine.money import HOURS, PriceList, cents

OTHERS = "(others)"
LONGEST_GAP = timedelta(days=8)
_HOUR = timedelta(hours=1)


class GpuKind(NamedTuple):
    """A model, and what a price list goes by."""

    model: str
    instance_type: str
    pool: str
    capacity_type: str
    on_node: int  # how many GPUs share the node's price


def cost_of(amounts: Mapping[GpuKind, float], prices: PriceList, per: int = 1) -> Decimal | None:
    """A node's price is shared equally among its GPUs. None if any of these has no price."""
    total = Decimal()
    for kind, amount in amounts.items():
        price = prices.price_of(kind.instance_type, kind.pool, kind.capacity_type)
        if price is None or not kind.on_node:
            return None
        total += price * Decimal(str(round(amount, 6))) / kind.on_node
    return cents(total / per)


class Sample(msgspec.Struct):
    kinds: list[GpuKind]
    groups: dict[str, dict[str, dict[int, float]]]  # by grouping, then by name: GPUs by their place in `kinds`


class GroupHours(msgspec.Struct):
    name: str
    gpu_hours: float
    models: dict[str, float]  # GPU-hours
    mean_gpus: float
    peak_gpus: float
    cost: Decimal | None = None  # None without a price for each of its nodes


class Moment(msgspec.Struct):
    at: datetime
    gpus: dict[str, float]  # by group


class UsageHistory(msgspec.Struct, kw_only=True):
    by: str
    groupings: list[str]  # that the samples have
    hours: float = 0  # that are counted
    uncounted_hours: float = 0  # in long gaps, or in samples that lack the grouping
    gpu_hours: float = 0
    currency: str = ""  # empty where the cluster has no prices by time
    groups: list[GroupHours] = []  # the largest first
    moments: list[Moment] = []

    def table(self) -> tuple[list[str], list[list[object]]]:
        models = sorted({model for group in self.groups for model in group.models})
        rows: list[list[object]] = [
            [group.name, group.gpu_hours, group.mean_gpus, group.peak_gpus, *(group.models.get(m, 0) for m in models)]
            for group in self.groups
        ]
        totals = (round(sum(group.models.get(model, 0) for group in self.groups), 2) for model in models)
        mean = round(self.gpu_hours / self.hours, 2) if self.hours else 0
        peak = round(max((sum(moment.gpus.values()) for moment in self.moments), default=0), 2)
        header = [self.by, "GPU-hours", "mean GPUs", "peak GPUs", *(f"{model} hours" for model in models)]
        rows.append(["Total", self.gpu_hours, mean, peak, *totals])
        if not self.currency:
            return header, rows
        costs = [group.cost for group in self.groups]
        costs.append(None if None in costs else sum(filter(None, costs), Decimal("0.00")))
        priced: list[list[object]] = [
            [*row, "no price" if cost is None else cost] for row, cost in zip(rows, costs, strict=True)
        ]
        return [*header, f"cost in {self.currency}"], priced


def usage_over(samples: list[tuple[datetime, Sample]], by: str, prices: PriceList) -> UsageHistory:
    """The samples are in order. Between two, use changes evenly, so each stands for half of the gap on either side."""
    history = UsageHistory(by=by, groupings=list(dict.fromkeys(name for _, each in samples for name in each.groups)))
    known = [(at, sample) for at, sample in samples if by in sample.groups]
    weights = [0.0] * len(known)
    for place in range(1, len(known)):
        if (gap := known[place][0] - known[place - 1][0]) <= LONGEST_GAP:
            weights[place - 1] += gap / _HOUR / 2
            weights[place] += gap / _HOUR / 2
    hours: defaultdict[str, defaultdict[GpuKind, float]] = defaultdict(lambda: defaultdict(float))
    for weight, (at, sample) in zip(weights, known, strict=True):
        history.moments.append(
            Moment(at, {name: round(sum(own.values()), 2) for name, own in sample.groups[by].items()})
        )
        for name, own in sample.groups[by].items():
            for kind, gpus in own.items():
                hours[name][sample.kinds[kind]] += weight * gpus
    counted = sum(weights)
    peaks = defaultdict[str, float](float)
    for moment in history.moments:
        for name, gpus in moment.gpus.items():
            peaks[name] = max(peaks[name], gpus)
    history.hours = round(counted, 2)
    history.uncounted_hours = round((samples[-1][0] - samples[0][0]) / _HOUR - counted, 2) if samples else 0
    history.groups = [_group(name, own, counted, peaks[name]) for name, own in hours.items()]
    if prices and prices.period in HOURS:
        history.currency = prices.currency
        for group in history.groups:
            group.cost = cost_of(hours[group.name], prices, HOURS[prices.period])
    history.groups.sort(key=lambda group: (-group.gpu_hours, -group.peak_gpus, group.name))
    history.gpu_hours = round(sum(group.gpu_hours for group in history.groups), 2)
    return history


def _group(name: str, hours: dict[GpuKind, float], counted: float, peak: float) -> GroupHours:
    models: defaultdict[str, float] = defaultdict(float)
    for kind, amount in sorted(hours.items(), key=lambda item: -item[1]):
        models[kind.model] += amount
    total = sum(models.values())
    by_model = {model: round(amount, 2) for model, amount in models.items()}
    return GroupHours(name, round(total, 2), by_model, round(total / counted, 2) if counted else 0, peak)
