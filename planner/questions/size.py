"""What should I add? The fewest nodes, or the cheapest mix, with which the draft and the pending pods fit."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from planner.engine.drafts.playing import Play, playing
from planner.engine.results import Answer, Options, Progress
from planner.engine.steps.add_nodes import bring_up
from planner.engine.wording import counted
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.kinds import ZONE, Obj
from planner.kube.written import changes_object
from planner.questions.buying.offers import bill_of_copies, labels_of_source, sources_of, with_listed_prices
from planner.questions.buying.pools import AutoscaledPool, autoscaled_pools
from planner.questions.buying.purchase import Purchase
from planner.questions.buying.racking import has_racks_that_matter, tell_of_racks
from planner.questions.buying.scale_up import limit_text, table_notes
from planner.questions.buying.search import cost_of, counts_of
from planner.questions.buying.size_answer import Addition, Fewer, Offer, SizeAnswer, Telling
from planner.questions.buying.sizing import Sized, Sizing
from planner.questions.buying.yard import NodeToCopy, PoolLimit, Yard
from planner.questions.candidates import Candidates, check_candidates
from planner.questions.common import Params
from planner.questions.inputs import PLACING, Flag
from planner.questions.queued_sizing import with_enough_quota
from planner.questions.record import Card, Names, Question
from planner.questions.stock import node_kind


class SizeParams(Params):
    candidates: Candidates = []
    autoscaler: Annotated[
        bool, Meta(description="The candidates are the cluster's autoscaled pools, within their limits.")
    ] = False
    preempt: Annotated[bool, Meta(description="Let pods preempt others, which then need nodes too.")] = False
    as_written: Annotated[
        bool,
        Meta(description="Try no other order of the workloads, and no other scheduler setting."),
        Flag("--as-written"),
    ] = False


def _check(params: SizeParams, draft: list[Obj], names: Names) -> None:
    if bool(params.candidates) == params.autoscaler:
        raise InputError("give --like NODE[=PRICE] or --hardware FILE, or else --autoscaler", field="candidates")
    check_candidates(params.candidates, names)


def size(world: World, draft: list[Obj], params: SizeParams, options: Options, progress: Progress) -> SizeAnswer:
    def offered_labels() -> list[dict[str, str]]:
        with playing(world, draft, options, progress) as play:
            return [labels_of_source(play.sim, source.node) for source in _offered(play, params)[0]]

    raised, rises = with_enough_quota(world, draft, offered_labels, options, progress)
    answer, telling = _size(world, raised, params, options, progress)
    if answer.verdict == "does-not-fit" and has_racks_that_matter(world, draft, options):
        overfilled, its_telling = _size(world, raised, params, options, progress, overfill=True)
        if overfilled.add and overfilled.verdict == "unknown":
            answer, telling = overfilled, its_telling
    telling.of_queues(rises)
    if answer.quotas:
        gone = [dict(zip(("namespace", "name"), name.split("/"), strict=True)) for name in answer.quotas]
        steps = [{"delete": {"kind": "ResourceQuota", **each}} for each in gone]
        lifted = [changes_object(steps)]
        telling.of_quotas(_size(world, raised + lifted, params, options, progress)[0])
    return answer


def _offered(play: Play, params: SizeParams) -> tuple[list[NodeToCopy], list[AutoscaledPool]]:
    pools = []
    if params.autoscaler:
        pools = autoscaled_pools(play.sim, [play.stored(each) for each in play.others if each.ref.kind == "NodePool"])
        if not pools:
            raise InputError(
                "the snapshot has no Karpenter NodePool, and no Cluster Autoscaler group, that can grow",
                field="autoscaler",
            )
    sources = sources_of(play.sim, params.candidates) + [source for pool in pools for source in pool.sources]
    return with_listed_prices(play.sim, sources, play.sim.options.prices), pools


def _size(
    world: World, draft: list[Obj], params: SizeParams, options: Options, progress: Progress, overfill: bool = False
) -> tuple[SizeAnswer, Telling]:
    with playing(world, draft, options, progress) as play:
        sim, (sources, pools) = play.sim, _offered(play, params)
        yard = Yard(sim, [source.node for source in sources], overfill)
        sizing = Sizing(play, sources, yard, params.preempt, progress)
        limits = [each for p in pools for each in p.limits(sim)]
        purchase = sizing.purchase(limits)
        sized = sizing.best(purchase, rearrange=not params.as_written)
        final = sizing.answer(purchase, sized, pools)
        found = sized.found
        counts = counts_of(purchase.choices, found.mix)
        answer = _figures(sizing, purchase, sized, final)
        answer.bill = bill_of_copies(sim, sources, counts, options.prices)
        if sources and all(source.price for source in sources):
            answer.cost = float(answer.bill.total) if answer.bill else 0
        telling = Telling(answer, final, found.endless)
        if found.hopeless and limits:
            _compare_without_limits(sizing, sized, limits, telling)
        telling.conclude()
        answer.assumptions += table_notes(pools, {node for node, count in counts.items() if count})
        answer.assumptions += _search_notes(answer, sized, purchase, params)
        tell_of_racks(answer, yard, counts, draft)
        answer.doubt(sizing.doubts)
    return answer, telling


def _figures(sizing: Sizing, purchase: Purchase, sized: Sized, final: Answer) -> SizeAnswer:
    found, choices, sim = sized.found, purchase.choices, sizing.play.sim
    answer = SizeAnswer(order=sized.arrangement.order, packing=sized.arrangement.packing, trials=sizing.meter.trials)
    counts = counts_of(choices, found.mix)
    by_name: dict[str, list[str]] = {}
    for source in sizing.sources:
        by_name.setdefault(source.name, []).append(source.node)
    for name, nodes in by_name.items():
        zones: Counter[str] = Counter()
        for node in nodes:
            zones[labels_of_source(sim, node).get(ZONE, "")] += counts[node]
        if zones.total():
            answer.add.append(Addition(name, zones.total(), dict(+zones) if len(zones) > 1 else {}))
        own = [index for index, choice in enumerate(choices) if choice.name == name]
        if fewer := [found.one_fewer[index] for index in own if index in found.one_fewer]:
            answer.one_fewer.append(Fewer(name, min(fewer)))
        alone = [found.alone[index] for index in own if index in found.alone] if any(found.mix) else [0]
        if zones.total() == sum(found.mix):
            alone.append(zones.total())
        answer.offers.append(
            _offer(sizing, next(s for s in sizing.sources if s.name == name), min(alone, default=None))
        )
    answer.as_written = sum(sized.as_written.mix) if len(sized.as_written.hopeless) <= len(found.hopeless) else None
    least = cost_of(choices, found.least) if found.least else 0
    answer.cheapest_proved = sized.exhaustive and least >= cost_of(choices, found.mix)
    helped = purchase.today.failing.keys() - found.hopeless
    answer.pending_helped = sum(pod.origin == "pending" and (pod.namespace, pod.name) in helped for pod in final.pods)
    answer.quotas = sizing.quotas
    return answer


def _offer(sizing: Sizing, source: NodeToCopy, alone: int | None) -> Offer:
    sim, probe = sizing.play.sim, sizing.yard.probes[source.node]
    row = sim.cluster.nodes.row_of[probe[0]]
    overhead = Counter[str]()
    with sim.fork(sizing.meter.report) as fork:
        bring_up(fork, {source.node: probe})
        for pod in sim.cluster.pods_on[row].values():
            overhead.update(pod.shape.requests)
    price = float(source.price) if source.price else None
    return Offer(source.name, node_kind(sim.world, row), price, dict(overhead), alone)


def _compare_without_limits(sizing: Sizing, sized: Sized, limits: list[PoolLimit], telling: Telling) -> None:
    free = sizing.purchase()
    unlimited = sizing.best(free, rearrange=False).found
    if len(unlimited.hopeless) < len(sized.found.hopeless):
        counts = counts_of(free.choices, unlimited.mix)
        passed = [
            each for each in limits if sum(n * counts[node] for node, n in each.takes.items()) > max(each.left, 0)
        ]
        telling.answer.needed = sum(unlimited.mix)
        telling.limits = [f"{each.pool}'s limit of {limit_text(each)}" for each in passed]


def _search_notes(answer: SizeAnswer, sized: Sized, purchase: Purchase, params: SizeParams) -> Iterator[str]:
    if not params.preempt:
        yield "No running pod is preempted."
    if answer.add and not answer.cheapest_proved:
        floor = purchase.floor(sized.found) if sized.on_paper and not params.autoscaler else 0
        least = f"a price of {floor:,.2f}" if answer.cost else counted(int(floor), "node")
        bound = f" With pods packed perfectly, {least} is the least." if floor else ""
        yield f"This is the best of {answer.trials:,} simulations; a cheaper answer may exist.{bound}"


QUESTION = Question(
    title="What should I add?",
    help="""Find the fewest nodes to add so that the draft and the pending pods fit.

    With a price for every candidate, it finds the cheapest mix. Exits 1 if no number of nodes would help.""",
    params=SizeParams,
    options=(*PLACING, "prices"),
    draft="workload",
    check=_check,
    run=size,
    answer=SizeAnswer,
    phrase=lambda _, subject: f"What should I add for {subject or 'the pending pods'}?",
    verdict_words={"fits": "would fit", "does-not-fit": "would not fit"},
    card=Card(30, "Fewest or cheapest nodes", "plus", "Find what to add"),
)
