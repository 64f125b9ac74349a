"""What if I lose it? Try each node, or each value of a label, in turn, and rank the losses that strand pods."""

from collections import Counter, defaultdict
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from planner.engine.results import Options, Progress
from planner.engine.scheduler.budgets import Budgets
from planner.engine.scheduler.queue import Entry, in_order
from planner.engine.simulation.evictions import blocked_evictions
from planner.engine.simulation.outcome import Outcome
from planner.engine.simulation.placer import Placer
from planner.engine.simulation.run_queue import run_queue
from planner.engine.simulation.running import replacement, stays_with_node, workload_of
from planner.engine.simulation.stage import staged
from planner.engine.wording import agreeing, counted
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.kinds import ZONE, Obj
from planner.kube.pods import Pod
from planner.questions.common import Judgement, Params
from planner.questions.inputs import SELECTOR, Flag
from planner.questions.record import Card, Question, require
from planner.questions.simulate import place_all
from planner.render.answer import warnings_of
from planner.render.text import Table
from planner.survey.pools import node_pool

_EXPLAINED = 20
_PODS_NAMED = 10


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
    preempted: int = 0
    stranded_pods: list[str] = []  # the first few
    blocking_budgets: list[str] = []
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
    with staged(world, draft, options) as stage:
        cluster, placer = stage.world.cluster, Placer(stage.world, options, explaining=False)
        outcomes, _ = place_all(stage, placer, progress)
        groups: defaultdict[str, list[int]] = defaultdict(list)
        for row in cluster.present.nonzero()[0].tolist():
            labels = cluster.nodes.labels[row]
            chosen = params.selector.items() <= labels.items() and params.pool in ("", node_pool(labels))
            if chosen and (not params.label or params.label in labels):
                groups[labels[params.label] if params.label else cluster.nodes.names[row]].append(row)
        if not groups:
            field = "selector" if params.selector else "label" if params.label else "pool"
            raise InputError(
                f"no node{f' of the pool {params.pool}' * bool(params.pool)} has these labels", field=field
            )
        budgets, losses = Budgets(cluster), []
        # The order decides who gets the last room. This is a drain's own, whatever earlier trials did to the nodes.
        order = {key: place for place, key in enumerate((*cluster.objects.pods, *(o.entry.pod.key for o in outcomes)))}

        def lose(by: Placer, name: str, tick: Progress) -> Loss:
            pods = [pod for row in groups[name] for pod in cluster.pods_on[row].values()]
            return _lose(by, budgets, name, groups[name], sorted(pods, key=lambda pod: order[pod.key]), params, tick)

        for done, name in enumerate(groups):
            share, text = done / len(groups), f"Trying {name}: {done + 1:,} of {len(groups):,}"
            losses.append(lose(placer, name, lambda *_, s=share, t=text: progress(s, t)))
        losses.sort(key=lambda loss: (-loss.stranded, -len(loss.blocking_budgets), -loss.unknown, -loss.displaced))
        for index, loss in enumerate(losses[:_EXPLAINED]):
            if loss.stranded or loss.unknown:
                losses[index] = lose(Placer(stage.world, options), loss.name, lambda *_: progress(1, "Explaining"))
        answer = SweepAnswer(label=params.label, mode=params.mode, pool=params.pool, losses=losses)
        answer.warnings = warnings_of(stage, placer, outcomes)
        answer.assumptions = [
            "Drafted and pending pods that fit were placed first. Every displaced pod is made again.",
            "Pods of one priority move in the snapshot's order. Where room is tight, another order may fare otherwise.",
        ]
        _summarize(answer, hidden=bool(cluster.objects.info.forbidden("Pod")))
    return answer


def _lose(
    placer: Placer, budgets: Budgets, name: str, rows: list[int], pods: list[Pod], params: SweepParams, tick: Progress
) -> Loss:
    world, cluster = placer.world, placer.cluster
    moving = [pod for pod in pods if not (stays_with_node(pod) or pod.deleting)]
    with world.journal.fork():
        for pod in pods if params.mode == "remove" else moving:
            world.remove_pod(pod)
        if params.mode == "drain":
            cluster.set_cordoned(cluster.nodes.named(cluster.nodes.names[row] for row in rows), True)
        for row in rows if params.mode == "remove" else ():
            cluster.set_present(row, False)
        queue = in_order(Entry(replacement(p), "displaced", workload_of(cluster.objects, p), p.node) for p in moving)
        tick(0, "")
        outcomes = run_queue(placer, queue, tick)
    failed = [outcome for outcome in outcomes if not outcome.placed]
    stranded = [outcome.entry.pod for outcome in failed if outcome.status != "unknown"]
    blocked = blocked_evictions(budgets, moving, {pod.key for pod in stranded}) if params.mode == "drain" else []
    return Loss(
        name=name,
        nodes=len(rows),
        displaced=len(moving),
        stranded=len(stranded),
        unknown=len(failed) - len(stranded),
        preempted=sum(len(outcome.victims) for outcome in outcomes),
        stranded_pods=[pod.full_name for pod in stranded[:_PODS_NAMED]],
        blocking_budgets=[found.budget for found in blocked],
        cause=_causes(failed),
    )


def _causes(failed: list[Outcome]) -> str:
    causes = Counter(outcome.explanation.cause for outcome in failed if outcome.explanation)
    return "; ".join(f"{counted(pods, 'pod')} {agreeing(cause, pods)}" for cause, pods in causes.most_common(3))


def _summarize(answer: SweepAnswer, hidden: bool) -> None:
    losses, noun = answer.losses, {"": "node", ZONE: "zone"}.get(answer.label, f"{answer.label} domain")
    event = "drain" if answer.mode == "drain" else "loss"
    bad = [loss for loss in losses if loss.stranded or loss.blocking_budgets]
    tried = counted(len(losses), noun) + (f" of {answer.pool}" if answer.pool else "")
    if bad:
        worst = bad[0]
        harm = f"strands {counted(worst.stranded, 'pod')}" if worst.stranded else "is blocked by a disruption budget"
        answer.verdict = "does-not-fit"
        answer.summary = (
            f"The cluster cannot absorb the {event} of {len(bad):,} of {tried}. The worst, {worst.name}, {harm}."
        )
    elif hidden or any(loss.unknown for loss in losses):
        answer.verdict = "unknown"
        answer.summary = f"No {event} is known to strand a pod, but some pods cannot be judged or were not readable."
    else:
        answer.summary = f"The cluster absorbs the {event} of any one of the {tried}."


def _phrase(params: SweepParams, subject: str) -> str:
    each = (params.label or "node").rpartition("/")[2] + (f" of {params.pool}" if params.pool else "")
    return f"What if I {'drain' if params.mode == 'drain' else 'lose'} any {each}?"


QUESTION = Question(
    title="Which loss is worst?",
    help="""Lose each node or zone in turn, and rank the losses that strand pods.

    Exits 1 if there is one that the cluster cannot absorb.""",
    params=SweepParams,
    check=lambda params, draft, names: require(names, "pool", [params.pool]),
    run=sweep,
    answer=SweepAnswer,
    phrase=_phrase,
    verdict_words={"fits": "survives", "does-not-fit": "does not survive"},
    card=Card(50, "Each node or zone in turn", "refresh-cw", "Try each in turn"),
)
