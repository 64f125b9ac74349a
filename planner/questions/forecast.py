"""What do we buy next year? Grow the workloads period by period, and size each period on top of the last."""

import calendar
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Literal

from msgspec import Meta

from planner.engine.drafts.playing import playing
from planner.engine.money import HOURS, Bill, PriceList, bill_of, cents
from planner.engine.outcome import Outcome
from planner.engine.results import Options, Progress, no_progress
from planner.engine.simulation.state import Simulation
from planner.engine.wording import agreeing, counted, listed
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.kinds import ZONE, Obj
from planner.kube.pods import Pod
from planner.kube.workloads import MAX_PODS
from planner.questions.buying.costs import Tariff
from planner.questions.buying.forecast_answer import ForecastAnswer, ForecastPeriod, Order, summary_of
from planner.questions.buying.forecasting import Bought, Forecasting, Survive
from planner.questions.buying.growth import Growing, round_evenly, workloads_of
from planner.questions.buying.offers import labels_of_source, sources_of, with_listed_prices
from planner.questions.buying.racking import tell_of_racks
from planner.questions.buying.trials import owner_key
from planner.questions.buying.yard import NodeToCopy, size_of
from planner.questions.candidates import Candidate, Candidates, check_candidates
from planner.questions.common import Params
from planner.questions.groups import names_in
from planner.questions.inputs import Flag
from planner.questions.record import Card, Names, Question
from planner.questions.stock import gpus_on, node_kind
from planner.render.answer import warnings_of
from planner.render.verdict import undetermined, worst
from planner.survey.consumers import check_grouping, grouping
from planner.survey.pools import instance_type, node_pool

_MOST_NAMED = 3
MONTHS = {"month": 1, "quarter": 3, "year": 12}


class Growth(Params):
    """Without a group it is for all that no other entry names. Without a percent it follows the group's history."""

    group: Annotated[str, Meta(max_length=600)] = ""
    percent: Annotated[float, Meta(ge=-100, le=1_000)] | None = None
    measured: bool = False  # from the history, in which there may be groups that have gone


def read_growth(text: str) -> list[Obj]:
    group, _, figure = (part.strip() for part in text.rpartition("="))
    try:
        percent = None if figure.lower() == "history" else float(figure.removesuffix("%"))
    except ValueError:
        raise InputError(f"{figure!r} is not a percentage; write 20%, TEAM=20% or history") from None
    return [{"group": group, "percent": percent}]


class ForecastParams(Params):
    growth: Annotated[
        list[Growth],
        Meta(min_length=1, max_length=1_000, description="Growth in each period, of all workloads or of one group."),
        Flag("--growth", "[GROUP=]PERCENT", "Growth in each period, or on a server `history`.", read_growth),
    ]
    periods: Annotated[int, Meta(ge=1, le=36, description="How many periods."), Flag("--periods", "N")] = 4
    period: Annotated[Literal["month", "quarter", "year"], Meta(description="How long each is.")] = "quarter"
    by: Annotated[
        str,
        Meta(max_length=323, description="What a group is: namespace, workload, queue, or label:KEY."),
        Flag("--by", "GROUP"),
    ] = "namespace"
    rounding: Annotated[
        Literal["up", "even"],
        Meta(description="Round each workload's pods up, or round so that the totals grow at the rate."),
    ] = "up"
    candidates: Candidates = []
    headroom: Annotated[
        int,
        Meta(ge=0, le=500, description="Keep room for this much more of every workload."),
        Flag("--headroom", "PERCENT"),
    ] = 0
    survive: Annotated[Survive, Meta(description="Keep room for the pods of a lost node or zone.")] = "nothing"
    lead_time: Annotated[
        int, Meta(ge=0, le=3_650, description="Days from ordering a node to having it."), Flag("--lead-time", "DAYS")
    ] = 0


def _check(params: ForecastParams, draft: list[Obj], names: Names) -> None:
    check_grouping(params.by)
    check_candidates(params.candidates, names)
    for group, times in Counter(each.group for each in params.growth).items():
        if times > 1:
            raise InputError(f"{group or 'the growth of all workloads'} is given twice", field="growth")
    if params.survive == "zone" and len(set(names("zone")) - {""}) < 2:
        raise InputError("surviving a zone's loss takes nodes in two zones or more", field="survive")


def forecast(
    world: World, draft: list[Obj], params: ForecastParams, options: Options, progress: Progress
) -> ForecastAnswer:
    if any(each.percent is None for each in params.growth):
        raise InputError(
            "only a server has a cluster's history; ask with --cluster, or give a percentage", field="growth"
        )
    with playing(world, draft, options, progress) as play:
        sim = play.sim
        sim.explaining = sim.preempting = False
        sim.ignore_backlog()  # its pods are part of the first period's demand
        play.run()
        for outcome in [outcome for outcome in sim.outcomes if not outcome.placed]:
            sim.queue.drop(outcome.entry.pod)
        workloads = _growing(sim, params)
        gpus = sum(gpus_on(sim.world, row).total for row in sim.cluster.present.nonzero()[0].tolist())
        start = sim.cluster.now.date() if sim.cluster.now else date.today()
        answer = ForecastAnswer(
            period=params.period,
            start=start,
            nodes=int(sim.cluster.present.sum()),
            gpus=gpus,
            gpus_wanted=_gpus_wanted(workloads, 0),
        )
        answer.growth = {each.group: each.percent or 0 for each in params.growth}
        sources = _sources(sim, params)
        forecasting = Forecasting(sim, workloads, sources, Fraction(params.headroom, 100), params.survive)
        proved = True
        for number in range(1, params.periods + 1):
            bought = forecasting.advance(number, _within_period(progress, number, params))
            proved &= bought.least
            answer.periods.append(_period(answer, number, params, forecasting, bought))
        if options.prices or any(source.price for source in sources):
            answer.bill = _bill(answer, options.prices)
        spends = [each.spend for each in answer.periods if each.spend is not None]
        answer.spend = sum(spends, Decimal()) if answer.bill and len(spends) == params.periods else None
        answer.summary = summary_of(answer)
        answer.warnings = [*_rounding_warning(workloads, params), *warnings_of(sim, []), *answer.warnings]
        answer.assumptions = list(_assumptions(params, answer, proved, dated=sim.cluster.now is not None))
        tell_of_racks(
            answer, forecasting.yard, forecasting.bought, [*draft, *(each.models[0].shape.spec for each in workloads)]
        )
        answer.doubt(undetermined(sim))
    return answer


def _within_period(progress: Progress, number: int, params: ForecastParams) -> Progress:
    return lambda share, text: progress(
        (number - 1 + share) / params.periods, f"{params.period.title()} {number}. {text}"
    )


def _growing(sim: Simulation, params: ForecastParams) -> list[Growing]:
    rates = {each.group: Fraction(repr(each.percent)) / 100 for each in params.growth}
    group_of: Callable[[Pod], str] = grouping(sim.objects, params.by) if rates.keys() - {""} else lambda pod: ""
    seen: set[str] = set()

    def rate_of(pod: Pod) -> Fraction:
        seen.add(group := group_of(pod))
        return rates.get(group, rates.get("", Fraction(0)))

    workloads = workloads_of(sim, rate_of)
    if missing := sorted({each.group for each in params.growth if not each.measured} - seen - {""}):
        known = listed(sorted(seen), 12) or "none"
        raise InputError(f"no workload is in {listed(missing)}; by {params.by} the groups are {known}", field="growth")
    if params.rounding == "even":
        round_evenly(workloads)
    more = sum(max(each.wanted(params.periods) - each.base, 0) for each in workloads)
    if more > MAX_PODS:
        raise InputError(f"that growth makes more than the limit of {MAX_PODS:,} new pods", field="growth")
    return workloads


def _rounding_warning(workloads: list[Growing], params: ForecastParams) -> Iterator[str]:
    """Any growth at all doubles a workload of one pod."""
    noun = "GPUs"
    sizes = [each.gpus for each in workloads]
    if not any(sizes):
        noun = "pods"
        sizes = [1] * len(workloads)
    exact = sum(size * float(each.exact(params.periods)) for size, each in zip(sizes, workloads, strict=True))
    rounded = sum(size * each.wanted(params.periods) for size, each in zip(sizes, workloads, strict=True))
    if params.rounding == "up" and rounded > exact * 1.1 + 1:
        yield (
            f"Rounding each workload up makes the last {params.period} want {rounded:,.0f} {noun}, where the rate "
            f"alone gives {exact:,.0f}. With many small workloads, choose even rounding."
        )


def _sources(sim: Simulation, params: ForecastParams) -> list[NodeToCopy]:
    """By default every pool may grow. Unpriced, the least hardware then wins, or a GPU node might run a web server."""
    if params.candidates:
        return with_listed_prices(sim, sources_of(sim, params.candidates), sim.options.prices)
    sources = sources_of(sim, [Candidate(like=pool) for pool in sorted(names_in(sim.world, "pool"))])
    nodes = sim.cluster.nodes
    sized = [each._replace(size=size_of(nodes.objects[nodes.row_of[each.node]])) for each in sources]
    return with_listed_prices(sim, sized, sim.options.prices)


def _gpus_wanted(workloads: list[Growing], period: int) -> float:
    return round(sum(each.gpus * each.wanted(period) for each in workloads if each.gpus), 2)


def _period(
    answer: ForecastAnswer, number: int, params: ForecastParams, forecasting: Forecasting, bought: Bought
) -> ForecastPeriod:
    reached = _months_after(answer.start, number * MONTHS[params.period])
    order_by = reached - timedelta(days=params.lead_time)
    before = answer.periods[-1] if answer.periods else answer
    orders = list(_orders(forecasting, bought.counts))
    prices = forecasting.sim.options.prices
    costs = [order.cost for order in orders if order.cost is not None]
    priced = (prices or any(source.price for source in forecasting.sources)) and len(costs) == len(orders)
    cost = cents(sum(costs, Decimal())) if priced else None
    earlier = [order for period in answer.periods for order in period.add]
    return ForecastPeriod(
        number=number,
        date=reached,
        order_by=order_by,
        late=order_by < answer.start,
        pods=sum(each.wanted(number) for each in forecasting.workloads),
        gpus_wanted=_gpus_wanted(forecasting.workloads, number),
        gpus=before.gpus + sum(order.gpus for order in orders),
        nodes=before.nodes + sum(order.count for order in orders),
        add=orders,
        cost=cost,
        spend=cost if prices.period == "once" else _spend([*earlier, *orders], prices, MONTHS[params.period]),
        unplaced=len(bought.failed),
        shortfalls=list(_shortfalls(answer, forecasting, bought, params)),
        ceilings=bought.ceilings,
    )


def _months_after(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _orders(forecasting: Forecasting, counts: dict[str, int]) -> Iterator[Order]:
    sim = forecasting.sim
    tariff = Tariff(forecasting.sim.options.prices)
    found = dict[object, Order]()
    for source in forecasting.sources:
        if not counts[source.node]:
            continue
        labels = labels_of_source(sim, source.node)
        count = counts[source.node]
        row = sim.cluster.nodes.row_of[forecasting.yard.probes[source.node][0]]
        each = source.price or tariff.of(labels)
        hardware = node_kind(sim.world, row).partition(" (")[2].removesuffix(")")
        pool = node_pool(labels) if sim.world.snapshot.get("Node", source.node) else source.name
        order = found.setdefault(
            (source.name, each), Order(source.name, 0, pool, instance_type(labels), hardware, {}, 0, each, None)
        )
        order.count = order.count + count
        order.gpus = order.gpus + count * gpus_on(sim.world, row).total
        if ZONE in labels:
            order.zones[labels[ZONE]] = count
        order.cost = None if each is None else cents(each * order.count)
    return iter(found.values())


def _bill(answer: ForecastAnswer, prices: PriceList) -> Bill | None:
    """A line for each order, so that the total is the sum of the rounded figures that are shown."""
    orders = ((period, order) for period in answer.periods for order in period.add)
    return bill_of(
        prices, ((o.pool if o.each is None else f"{o.pool}, by {p.date}", "added", o.count, o.each) for p, o in orders)
    )


def _spend(orders: list[Order], prices: PriceList, months: int) -> Decimal | None:
    if not prices or any(order.each is None for order in orders):
        return None
    rate = sum((order.each * order.count for order in orders if order.each), Decimal())
    return cents(rate * months * HOURS["month"] / HOURS[prices.period])


def _shortfalls(
    answer: ForecastAnswer, forecasting: Forecasting, bought: Bought, params: ForecastParams
) -> Iterator[str]:
    """These also settle the verdict. A workload or a pod that cannot run today either is only warned of."""
    sim = forecasting.sim
    running = {(each.models[0].namespace, each.title) for each in forecasting.workloads if each.runs}
    drafted = {(ref.namespace, ref.title) for ref in sim.drafted}
    failed: dict[tuple[str, str], list[Outcome]] = {}
    backlog: list[str] = []
    for outcome in bought.failed:
        key = owner_key(outcome.entry)
        if outcome.entry in bought.waiting and outcome.status != "unknown" and key in running and key not in drafted:
            backlog.append("/".join(key))
        else:
            failed.setdefault(key, []).append(outcome)
    if backlog:
        pods = f"{counted(len(backlog), 'pending pod')} of {listed(dict.fromkeys(backlog))}"
        answer.warnings.append(f"No number of these nodes would help {pods}.")
    if stuck := sorted("/".join(key) for key in failed.keys() - running - drafted):
        warning = f"{listed(stuck)} cannot run today, nor would it on these nodes, so nothing is bought for it."
        if warning not in answer.warnings:
            answer.warnings.append(warning)
    counting = [outcomes for key, outcomes in failed.items() if key in running or key in drafted]
    for outcomes in counting:
        answer.verdict = worst(answer.verdict, "unknown" if outcomes[0].status == "unknown" else "does-not-fit")
    for outcomes in sorted(counting, key=len, reverse=True)[:_MOST_NAMED]:
        entry = outcomes[0].entry
        with sim.fork(no_progress) as trial:
            trial.explaining = True
            explanation = trial.placer.place(entry).explanation
        cause = agreeing(explanation.cause if explanation else "do not fit", len(outcomes))
        pods = counted(len(outcomes), "new pod")
        yield f"{pods} of {entry.pod.namespace}/{entry.workload} {cause}, whatever is added."
    if counting[_MOST_NAMED:]:
        yield f"{counted(len(counting) - _MOST_NAMED, 'other workload')} cannot grow in full either."
    if bought.stranded or (bought.short_of_headroom and not failed):
        answer.verdict = "does-not-fit"
    if bought.short_of_headroom and not failed:
        yield f"The headroom is short by {counted(bought.short_of_headroom, 'pod')}, whatever is added."
    for loss, count in list(bought.stranded.items())[:_MOST_NAMED]:
        yield f"Losing {loss} strands {counted(count, 'pod')}, whatever is added."


def _assumptions(params: ForecastParams, answer: ForecastAnswer, proved: bool, dated: bool) -> Iterator[str]:
    rates = [
        f"{group or ('the rest' if params.growth[1:] else 'every workload')} {rate:g}%"
        for group, rate in answer.growth.items()
    ]
    yield f"Growth each {params.period}, compounding: {listed(rates, 12)}."
    yield "Each workload's pods are rounded up." if params.rounding == "up" else "Pods are rounded so that totals hold."
    if any(each.measured for each in params.growth):
        yield "Growth by history is the steady rate that best fits the GPUs held in the last year."
    yield "Pending pods count as demand. New pods arrive largest first, get volumes of their own, and preempt nothing."
    yield "ResourceQuotas and autoscalers' limits rise where the growth passes them. Kueue's quotas are not checked."
    if params.headroom:
        yield f"There is room for {params.headroom}% more of every workload at each date."
    if params.survive == "zone":
        yield "The pods of any one lost zone find other nodes. They may use the headroom."
    elif params.survive == "node":
        yield "The pods of each pool's fullest nodes find others when one of those is lost. They may use the headroom."
    if params.lead_time:
        yield f"A node arrives {counted(params.lead_time, 'day')} after it is ordered."
    if answer.spend is not None and answer.bill and answer.bill.period != "once":
        yield f"A node is paid for from its date until one {params.period} after the last date. A month has 730 hours."
    if not proved:
        yield "Each purchase was simulated, but not every cheaper one was ruled out."
    if not dated:
        yield "The snapshot does not say when it was taken, so the dates count from today."


QUESTION = Question(
    title="What do we buy next?",
    help="""Grow the workloads for some periods, and find the nodes to add in each.

    It gives the date to order by and, with prices, the cost. By default every pool may grow. Exits 1 if no number of
    nodes would do.""",
    params=ForecastParams,
    options=("namespace", "topology_aware", "prices", "kube_version", "now"),
    check=_check,
    run=forecast,
    answer=ForecastAnswer,
    phrase=lambda params, _: f"What do we buy in the next {counted(params.periods, params.period)}?",
    verdict_words={"fits": "planned", "does-not-fit": "falls short"},
    card=Card(35, "Growth, order dates and cost", "calculator", "Make the forecast"),
)
