"""What should I add? The fewest nodes, or the cheapest mix, with which the draft and the pending pods fit."""

from collections import Counter
from collections.abc import Callable, Iterator

import msgspec

from planner.engine.cluster.owners import is_daemon
from planner.engine.kueue.results import QuotaRise
from planner.engine.results import Answer, ClaimResult, Explanation, Options, PodResult, Progress
from planner.engine.wording import agreeing, counted, listed
from planner.engine.world import World
from planner.kube.kinds import HOSTNAME, Obj, dig
from planner.kube.objects import Key
from planner.kube.selectors import REQUIRED
from planner.questions.candidates import Candidate, Candidates, check_candidates
from planner.questions.cheapest import Mix, MixSearch
from planner.questions.common import Judgement, Params
from planner.questions.hardware import add_hardware
from planner.questions.queued_sizing import with_enough_quota
from planner.questions.record import Card, Question
from planner.questions.simulate import simulate
from planner.questions.size_trials import Trials
from planner.questions.stock import node_kinds
from planner.render.answer_text import explanation_text
from planner.render.queue_reasons import rises_text
from planner.render.summary import drafted
from planner.render.text import Table

# Trials times the pods and nodes that each one handles. It keeps the search for a mix to about a minute.
_WORK = 150_000


class SizeParams(Params):
    candidates: Candidates


class Addition(msgspec.Struct, omit_defaults=True):
    like: str
    count: int


class Offer(msgspec.Struct):
    like: str
    kind: str  # its pool and hardware
    price: float | None
    daemon_requests: dict[str, int]  # what DaemonSets take of each new node
    alone: int | None  # how many would do with no other candidate; None if no number would


class Fewer(msgspec.Struct):
    """The simulation with one node of a kind taken away."""

    like: str
    unplaced: int


class SizeAnswer(Judgement, kw_only=True):
    add: list[Addition] = []
    cost: float | None = None
    cheapest_proved: bool = True  # False when the search ran out of trials, and a cheaper mix may exist
    one_fewer: list[Fewer] = []
    pending_helped: int = 0  # the snapshot's own pending pods that need the added nodes
    partial: list[Addition] = []  # when no number helps the whole draft: what would place the rest of it
    unhelped: list[str] = []  # the first few pods that no number of these nodes places
    explanations: list[Explanation] = []  # of those pods
    offers: list[Offer] = []
    confirmation: str = ""  # the summary of the simulation with the nodes added
    nodes: dict[str, int] = {}  # pods on each added node
    trials: int = 0
    more_quota: list[QuotaRise] = []  # that Kueue must be given too; the simulations had it

    def table(self) -> Table:
        chosen = {added.like: added.count for added in self.add}
        rows: list[list[object]] = [
            [
                o.like,
                o.kind,
                chosen.get(o.like, 0),
                f"{o.price:.12g}" if o.price else "",
                "never" if o.alone is None else o.alone,
            ]
            for o in self.offers
        ]
        return ["like", "kind of node", "add", "price", "needed alone"], rows

    def details(self) -> Iterator[str]:
        yield f"Simulated with them: {self.confirmation}" if self.add else ""
        yield from map(explanation_text, self.explanations)


def size(world: World, draft: list[Obj], params: SizeParams, options: Options, progress: Progress) -> SizeAnswer:
    candidates = params.candidates
    world = _with_candidates(world, candidates)
    names, indexes = [candidate.name for candidate in candidates], list(range(len(candidates)))
    draft, rises = with_enough_quota(world, draft, names, options, progress)
    trials = Trials(world, draft, names, [c.name for c in candidates if c.hardware], options, progress)
    none: Mix = (0,) * len(names)
    plenty, bounded = trials.saturated(indexes) if trials.run(none).failing else (none, True)
    hopeless = trials.run(plenty).failing

    def passes(mix: Mix) -> bool:
        return trials.run(mix).failing <= hopeless

    def tightened(mix: Mix) -> Mix:
        return trials.run(mix).used if passes(trials.run(mix).used) else mix

    work = trials.run(none).pods + len(world.cluster.objects.pods) // 20 + world.cluster.nodes.size
    prices = [candidate.price or 1.0 for candidate in candidates]
    search = MixSearch(prices, passes, min(max(_WORK // max(work, 1), 10), 400))
    answer, best = SizeAnswer(), none
    alone: list[int | None] = [0] * len(names)
    if not passes(none):
        singles = [plenty if len(names) == 1 else trials.saturated([index])[0] for index in indexes]
        useful = [trials.run(mix).taken > 0 for mix in singles]
        singles = [search.trimmed(tightened(mix)) if passes(mix) else none for mix in singles]
        alone = [sum(mix) or None for mix in singles]
        # Leaving out the candidates that take no pod, even alone, spares most of the search.
        ceiling = len(trials.run(none).failing) + trials.run(none).pods
        most = tuple(ceiling if useful[index] or trials.run(plenty).used[index] else 0 for index in indexes)
        # Of equally cheap mixes the first is kept, and one kind of node is simpler to buy than two.
        best, answer.cheapest_proved = search.cheapest([*filter(any, singles), tightened(plenty)], most)
        best = _confirmed(best, plenty, passes)
    for index in (index for index in indexes if best[index]):
        answer.one_fewer.append(Fewer(names[index], len(trials.run(_less(best, index)).failing - hopeless)))
    answer.add = [Addition(name, count) for name, count in zip(names, best, strict=True) if count]
    answer.cost = search.cost(best)[0] if candidates[0].price else None
    answer.offers = [_offer(world, candidate, count) for candidate, count in zip(candidates, alone, strict=True)]
    answer.trials = len(trials.done)
    final = simulate(world, trials.draft_with(best), options, progress)
    helped = trials.run(none).failing - hopeless
    answer.pending_helped = sum(pod.origin == "pending" and (pod.namespace, pod.name) in helped for pod in final.pods)
    _conclude(answer, final, hopeless, bounded)
    _tell_of_queues(answer, final, rises)
    answer.doubt(trials.doubts)
    answer.warnings += _shared_domains(world, draft, options, answer.add or answer.partial)
    return answer


def _with_candidates(world: World, candidates: list[Candidate]) -> World:
    described = [candidate.hardware for candidate in candidates if candidate.hardware]
    if not described:
        return world
    objects = world.cluster.objects.copy()
    for hardware in described:
        add_hardware(objects, world, hardware)
    return World(objects, world.cluster.version, world.cluster.now)


def _less(mix: Mix, index: int) -> Mix:
    return (*mix[:index], mix[index] - 1, *mix[index + 1 :])


def _confirmed(mix: Mix, plenty: Mix, passes: Callable[[Mix], bool]) -> Mix:
    """The search infers some results, and a scheduler can do worse with more nodes. Simulate what is claimed."""
    mix = mix if passes(mix) else plenty
    while fewer := next((less for i, n in enumerate(mix) if n and passes(less := _less(mix, i))), None):
        mix = fewer
    return mix


def _offer(world: World, candidate: Candidate, alone: int | None) -> Offer:
    row = world.cluster.nodes.row_of[candidate.name]
    overhead: Counter[str] = Counter()
    for pod in filter(is_daemon, world.cluster.pods_on[row].values()):
        overhead.update(pod.shape.requests)
    return Offer(candidate.name, node_kinds(world)[row], candidate.price, dict(overhead), alone)


def _shared_domains(world: World, draft: list[Obj], options: Options, added: list[Addition]) -> list[str]:
    """A copy has its original's labels, but a real rack or NVLink clique holds only so many nodes."""
    waiting = {pod.shape for pod in world.cluster.objects.pods.values() if pod.pending}
    keys = {options.within, *_together_by([draft, [shape.spec for shape in waiting]])} - {HOSTNAME}
    nodes = world.cluster.nodes
    return [
        f"Some pods must share one {key}, and the {counted(each.count, 'new node')} like {each.like} would all have "
        f"to be in {value}. Check that it has room for them."
        for each in added
        for key, value in sorted(nodes.labels[nodes.row_of[each.like]].items())
        if key in keys
    ]


def _together_by(value: object) -> Iterator[str]:
    """The topology key of each required pod affinity, wherever a kind of workload keeps its pods' specs."""
    terms = dig(value, "podAffinity", REQUIRED)
    yield from (str(dig(term, "topologyKey")) for term in (terms if isinstance(terms, list) else ()))
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _together_by(item)


def _conclude(answer: SizeAnswer, final: Answer, hopeless: frozenset[Key], bounded: bool) -> None:
    answer.confirmation, answer.warnings, answer.assumptions = final.summary, final.warnings, final.assumptions
    answer.nodes = dict(Counter(pod.node for pod in final.pods if pod.node and pod.node in final.added_nodes))
    answer.warnings += [f"{blocked.budget} blocks the drain. {blocked.message}" for blocked in final.blocked_evictions]
    results: list[PodResult | ClaimResult] = [*final.pods, *final.claims]
    left = [result for result in results if result.status != "scheduled"] if hopeless else []
    answer.unhelped = [f"{result.namespace}/{result.name}" for result in left[:20]]
    answer.explanations = final.explanations if hopeless else []
    additions = listed([f"{counted(added.count, 'node')} like {added.like}" for added in answer.add], 8)
    if blocked := [result for result in drafted(final) or left if result.status != "scheduled" and hopeless]:
        cause = final.explanations[blocked[0].explanation or 0].cause
        unsure = all(result.status == "unknown" for result in blocked)
        if drafted(final) or not answer.add:
            answer.verdict = "unknown" if unsure else "does-not-fit"
            opening = "No number of these nodes would help" if bounded else "Thousands of these nodes were not enough"
            opening = "How many nodes are needed is unknown" if unsure else opening
            answer.summary = f"{opening}: {counted(len(blocked), 'pod')} {agreeing(cause, len(blocked))}."
            answer.summary += f" Adding {additions} would place the others." if answer.add else ""
            answer.add, answer.partial, answer.cost = [], answer.add, None
            return
    price = "" if answer.cost is None else f", for {answer.cost:,.10g}"
    answer.summary = f"Add {additions}{price}." if answer.add else "Nothing needs to be added."
    if answer.pending_helped and drafted(final):
        answer.summary += f" That also makes room for {counted(answer.pending_helped, 'pod')} already pending."
    if answer.one_fewer:
        unplaced = min(fewer.unplaced for fewer in answer.one_fewer)
        answer.summary += f" With one node fewer, {counted(unplaced, 'pod')} would not fit."
    if preempted := sum(len(pod.preempted) for pod in final.pods):
        answer.summary += f" {counted(preempted, 'running pod')} would be preempted."
    if left:
        answer.summary += f" No number of these nodes would help {counted(len(left), 'other waiting pod')}."
    if not answer.cheapest_proved:
        answer.assumptions.append(f"This is the best of {answer.trials} simulated mixes; a cheaper one may exist.")


def _tell_of_queues(answer: SizeAnswer, final: Answer, rises: list[QuotaRise]) -> None:
    served = {job.cluster_queue for job in final.workloads if job.status == "admitted" and not job.unplaced}
    answer.more_quota = rises = [rise for rise in rises if rise.cluster_queue in served]
    others = [job for job in final.workloads if not job.drafted]
    if started := sum(job.status == "admitted" and not job.unplaced and not job.evicted for job in others):
        answer.summary += f" That counts {counted(started, 'job')} waiting in Kueue's queues."
    if rises:
        too = " too" if answer.add or answer.partial else ""
        answer.summary += f" The quota must rise{too}: {rises_text(rises)}."
    if left := [job for job in others if job.status != "admitted"]:
        answer.warnings.append(
            f"{counted(len(left), 'queued job')} left out, such as {left[0].full_name}. {left[0].summary}"
        )


QUESTION = Question(
    title="What should I add?",
    help="""Find the fewest nodes to add so that the draft and the pending pods fit.

    With a price for every candidate, it finds the cheapest mix. Exits 1 if no number of nodes would help.""",
    params=SizeParams,
    draft="workload",
    check=lambda params, draft, names: check_candidates(params.candidates, names),
    run=size,
    answer=SizeAnswer,
    phrase=lambda _, subject: f"What should I add for {subject or 'the pending pods'}?",
    verdict_words={"fits": "would fit", "does-not-fit": "would not fit"},
    card=Card(30, "The fewest nodes, or the cheapest", "plus", "Find what to add"),
)
