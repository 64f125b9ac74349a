"""What if I lose it? Try each node, or each value of a label, in turn, and rank the losses that strand pods."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from msgspec import Meta

from planner.engine.drafts.playing import playing
from planner.engine.events import EvictionRefused
from planner.engine.outcome import Outcome
from planner.engine.results import Options, Progress
from planner.engine.simulation.state import Simulation
from planner.engine.steps.drain import Drain
from planner.engine.steps.remove_nodes import RemoveNodes
from planner.engine.wording import agreeing, counted
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.kinds import ZONE, Obj
from planner.questions.common import Judgement, Params
from planner.questions.inputs import PLACING, SELECTOR, Flag
from planner.questions.record import Card, Question, require
from planner.questions.simulate import autoscalers_in
from planner.render.answer import warnings_of
from planner.render.disruptions import blocked_evictions, interrupted_jobs, unreplaced
from planner.render.text import Table
from planner.render.verdict import Verdict, at_stake, judge, undetermined
from planner.survey.pools import node_pool

if TYPE_CHECKING:
    from planner.questions.buying.scale_up import NodeAutoscalers

_EXPLAINED = 20
_PODS_NAMED = 10
_PODS_IN_A_PART = 1_000  # about half a second


def _label_for(by: str) -> str:
    return {"zone": ZONE, "node": ""}.get(by, by)


class SweepParams(Params):
    label: Annotated[
        str,
        Meta(max_length=317, description="Lose each value of this label. Default: each node."),
        Flag("--by", "LABEL", 'Lose each value of this label, or each "zone". Default: node.', _label_for),
    ] = ""
    mode: Annotated[
        Literal["remove", "drain"],
        Meta(description="PodDisruptionBudgets apply to a drain."),
        Flag("--drain", help="Drain rather than remove, so that PodDisruptionBudgets apply.", sets="drain"),
    ] = "remove"
    selector: Annotated[dict[str, str], Meta(description="Try only the nodes with these labels."), SELECTOR] = {}
    pool: Annotated[
        str, Meta(max_length=317, description="Try only the nodes of this pool."), Flag("--pool", "NAME")
    ] = ""


class Loss(msgspec.Struct, omit_defaults=True):
    name: str  # the node, or the label's value
    nodes: int
    displaced: int
    stranded: int
    unknown: int = 0
    lost: int = 0  # those of the stranded that nothing would make again
    preempted: int = 0
    scale_up: int = 0  # nodes that an autoscaler adds
    stranded_pods: list[str] = []  # the first few
    blocking_budgets: list[str] = []
    interrupted: list[str] = []  # jobs
    verdict: Verdict = "fits"
    cause: str = ""  # for the worst few: "2 pods lack a free GPU"


class SweepAnswer(Judgement, kw_only=True):
    label: str
    mode: str
    pool: str = ""
    losses: list[Loss]  # the worst first

    def table(self) -> Table:
        rows: list[list[object]] = [
            [x.name, x.nodes, x.displaced, x.stranded, x.unknown, " ".join(x.blocking_budgets), x.cause]
            for x in self.losses
        ]
        return [self.label or "node", "nodes", "displaced", "stranded", "unknown", "blocked by", "cause"], rows


def sweep(world: World, draft: list[Obj], params: SweepParams, options: Options, progress: Progress) -> SweepAnswer:
    with playing(world, draft, options, progress) as play:
        sim, cluster = play.sim, play.sim.cluster
        sim.explaining = False
        autoscalers = autoscalers_in(play)
        play.run()
        coming = set[str]()
        if autoscalers:
            autoscalers.stock_up()
            autoscalers.conclude()
            coming.update(autoscalers.added)
        fails_already = draft and judge(sim, at_stake(sim, [*sim.outcomes, *unreplaced(sim)])) == "does-not-fit"
        groups: defaultdict[str, list[str]] = defaultdict(list)
        for row in cluster.nodes.rows_in(cluster.present & ~cluster.nodes.named(coming)).tolist():
            labels = cluster.nodes.labels[row]
            chosen = params.selector.items() <= labels.items() and params.pool in ("", node_pool(labels))
            if chosen and (not params.label or params.label in labels):
                groups[labels[params.label] if params.label else cluster.nodes.names[row]].append(
                    cluster.nodes.names[row]
                )
        if not groups:
            if not cluster.present.any():
                raise InputError("the snapshot has no nodes")
            if params.selector:
                field = "selector"
            elif params.label:
                field = "label"
            else:
                field = "pool"
            subject = f"no node of the pool {params.pool}" if params.pool else "no node"
            raise InputError(f"{subject} has these labels", field=field)
        lose = partial(_lose, sim, autoscalers, params)
        losses, warnings = _lose_each(sim, groups, lose, progress)
        losses.sort(key=lambda loss: (-loss.stranded, -len(loss.blocking_budgets), -loss.unknown, -loss.displaced))
        sim.explaining = True
        for index, loss in enumerate(losses[:_EXPLAINED]):
            if loss.stranded or loss.unknown:
                losses[index] = lose(loss.name, groups[loss.name], lambda *_: progress(1, "Explaining"))
        answer = SweepAnswer(label=params.label, mode=params.mode, pool=params.pool, losses=losses)
        sim.queue.warnings = sorted({*sim.queue.warnings, *warnings})
        answer.warnings = warnings_of(sim, sim.outcomes)
        answer.assumptions = [
            "Drafted and pending pods that fit were placed first.",
            "Pods of one priority move in name order. Where room is tight, another order may fare otherwise.",
        ]
        _summarize(answer, hidden=bool(cluster.objects.info.forbidden("Pod")))
        if fails_already:
            answer.verdict = "does-not-fit"
            answer.summary = f"The draft does not fit, even with nothing lost. That aside: {answer.summary}"
        answer.doubt(undetermined(sim))
    return answer


class _Part(msgspec.Struct):
    losses: list[Loss]
    warnings: list[str]


def _lose_each(
    sim: Simulation, groups: dict[str, list[str]], lose: Callable[[str, list[str], Progress], Loss], progress: Progress
) -> tuple[list[Loss], set[str]]:
    """In the order of the groups, with what the plugins warned of."""
    cluster = sim.cluster
    parts = list[list[str]]()
    pods = _PODS_IN_A_PART
    for name, nodes in groups.items():
        if pods >= _PODS_IN_A_PART:
            parts.append([])
            pods = 0
        parts[-1].append(name)
        pods += sum(len(cluster.pods_on[cluster.nodes.row_of[node]]) + 1 for node in nodes)
    number = {name: place for place, name in enumerate(groups)}

    def work(part: int) -> bytes:
        losses = []
        for name in parts[part]:
            share = number[name] / len(groups)
            text = f"Trying {name}: {number[name] + 1:,} of {len(groups):,}"
            losses.append(lose(name, groups[name], lambda *_, s=share, t=text: progress(s, t)))
        return msgspec.json.encode(_Part(losses, [text for each in sim.placers for text in each.scheduler.warnings]))

    ordered = [msgspec.json.decode(result, type=_Part) for _, result in sorted(sim.world.spread(len(parts), work))]
    return [loss for part in ordered for loss in part.losses], {text for part in ordered for text in part.warnings}


def _lose(
    settled: Simulation,
    autoscalers: "NodeAutoscalers | None",
    params: SweepParams,
    name: str,
    nodes: list[str],
    tick: Progress,
) -> Loss:
    tick(0, "")
    with settled.fork(tick) as sim:
        growing = autoscalers and autoscalers.act_in(sim)
        placers = len(sim.placers)
        (Drain if params.mode == "drain" else RemoveNodes)(nodes).run(sim)
        sim.conclude()
        if growing:
            growing.conclude()
    del sim.placers[placers:]  # for the nodes that an autoscaler had to index, which have gone with the fork
    outcomes = at_stake(sim, [*sim.outcomes, *unreplaced(sim)])
    failed = [outcome for outcome in outcomes if not outcome.placed or outcome.stuck]
    stranded = [outcome.entry.pod for outcome in failed if outcome.status != "unknown"]
    return Loss(
        name=name,
        nodes=len(nodes),
        displaced=sum(not outcome.entry.preempted_by for outcome in outcomes),
        stranded=len(stranded),
        unknown=len(failed) - len(stranded),
        lost=sum(outcome.status == "lost" for outcome in failed),
        preempted=sum(len(outcome.victims) for outcome in outcomes),
        scale_up=len(growing.added) if growing else 0,
        stranded_pods=[pod.full_name for pod in stranded[:_PODS_NAMED]],
        blocking_budgets=[found.budget for found in blocked_evictions(sim.happened(EvictionRefused))],
        interrupted=[f"{job.namespace}/{job.name}" for job in interrupted_jobs(sim)],
        cause=_causes(failed),
        verdict=judge(sim, outcomes),
    )


def _causes(failed: list[Outcome]) -> str:
    causes = Counter(outcome.explanation.cause for outcome in failed if outcome.explanation)
    return "; ".join(f"{counted(pods, 'pod')} {agreeing(cause, pods)}" for cause, pods in causes.most_common(3))


def _summarize(answer: SweepAnswer, hidden: bool) -> None:
    losses = answer.losses
    noun = {"": "node", ZONE: "zone"}.get(answer.label, f"{answer.label} domain")
    event = "drain" if answer.mode == "drain" else "loss"
    bad = [loss for loss in losses if loss.verdict == "does-not-fit"]
    tried = counted(len(losses), noun) + (f" of {answer.pool}" if answer.pool else "")
    if bad:
        worst = bad[0]
        harm = f"is blocked by {worst.blocking_budgets[0]}" if worst.blocking_budgets else "interrupts a job"
        harm = f"strands {counted(worst.stranded, 'pod')}" if worst.stranded else harm
        answer.verdict = "does-not-fit"
        answer.summary = (
            f"The cluster cannot absorb the {event} of {len(bad):,} of {tried}. The worst, {worst.name}, {harm}."
        )
    elif hidden or any(loss.verdict == "unknown" for loss in losses):
        answer.verdict = "unknown"
        answer.summary = f"No {event} is known to strand a pod, but some pods cannot be judged or were not readable."
    else:
        answer.summary = f"The cluster absorbs the {event} of any one of the {tried}."
    if most := max(loss.scale_up for loss in losses):
        answer.summary += f" That counts up to {counted(most, 'node')} that an autoscaler would add."
        answer.assumptions.append("The cloud has the nodes that an autoscaler asks for, and they join at once.")


def _phrase(params: SweepParams, subject: str) -> str:
    each = (params.label or "node").rpartition("/")[2] + (f" of {params.pool}" if params.pool else "")
    return f"What if I {'drain' if params.mode == 'drain' else 'lose'} any {each}?"


QUESTION = Question(
    title="Which loss is worst?",
    help="""Lose each node or zone in turn, and rank the losses that strand pods.

    Exits 1 if there is one that the cluster cannot absorb.""",
    params=SweepParams,
    options=(*PLACING, "no_scale_up"),
    check=lambda params, draft, names: require(names, "pool", [params.pool]),
    run=sweep,
    answer=SweepAnswer,
    phrase=_phrase,
    verdict_words={"fits": "survives", "does-not-fit": "does not survive"},
    card=Card(50, "Each node or zone in turn", "refresh-cw", "Try each in turn"),
)
