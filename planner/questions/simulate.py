"""The basic question: apply a draft, try every waiting pod, and say what happens."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import UNSET

from planner.engine.cluster.owners import Ref
from planner.engine.drafts.checking import check
from planner.engine.drafts.playing import Play, playing
from planner.engine.events import Notice
from planner.engine.fleet.draft import concerns_fleet, is_fleet_object, steps_of, without_fleet, workload_of
from planner.engine.money import NodeChange
from planner.engine.results import Answer, Options, Progress, no_progress
from planner.engine.simulation.node_features import requeue_notes
from planner.engine.simulation.state import Simulation
from planner.engine.wording import counted, listed
from planner.engine.world import World
from planner.kube import versions
from planner.kube.kinds import Obj, dig, known_kind
from planner.questions.buying.costs import bill_for
from planner.questions.inputs import EVERY_OPTION
from planner.questions.record import Question
from planner.questions.remedies import add_remedies
from planner.render.answer import assumptions_of, build_answer, warnings_of
from planner.render.answer_table import answer_table
from planner.render.answer_text import answer_text
from planner.render.disruptions import unreplaced
from planner.render.queued_answer import job_verdict, queued_jobs, verdict_on
from planner.render.queued_jobs import queue_assumptions
from planner.render.summary import summarize
from planner.render.verdict import at_stake, judge, not_created, verdict_of, worst

if TYPE_CHECKING:
    from planner.questions.buying.scale_up import NodeAutoscalers


def simulate(
    world: World, draft: list[Obj], options: Options | None = None, progress: Progress = no_progress
) -> Answer:
    """The world is left as it was."""
    options = options or Options()
    if not concerns_fleet(draft):
        return _simulate_pods(world, draft, options, progress)
    from planner.engine.fleet.simulate import simulate_fleet  # most drafts never need it

    now = versions.parse_time(options.now) if options.now else world.cluster.now
    fleet = simulate_fleet(world.snapshot, draft, now)
    answer = Answer(
        summary="", verdict="fits", kube_version=options.kube_version or versions.show(world.cluster.version)
    )
    if workload_of(draft) and any(is_fleet_object(obj) and obj["kind"] == "Placement" for obj in draft):
        check(draft, world.snapshot, world.cluster.version)
        _leave_workload_untried(answer, draft, options)
    elif without_fleet(draft):
        answer = _simulate_pods(world, draft, options, progress)
    answer.placements, answer.impact, answer.warnings = fleet.placements, fleet.impact, fleet.warnings + answer.warnings
    answer.summary = f"{fleet.summary} {answer.summary.strip()}".strip()
    answer.verdict = worst(fleet.verdict, "fits" if answer.pending_only else answer.verdict)
    answer.pending_only = False
    return answer


def _leave_workload_untried(answer: Answer, draft: list[Obj], options: Options) -> None:
    """It is for the clusters that the Placement chooses, and this snapshot is their hub's."""
    answer.assumptions = [
        "The workload is meant for the clusters that the Placement chooses, so it is not tried on the hub."
    ]
    if not options.placement_only:
        answer.verdict = "unknown"
        answer.summary = "Whether the workload fits there is unknown: `stowplan fleet fit` tries it on each cluster."
    if any(obj["kind"] == "Changes" for obj in without_fleet(draft)):
        answer.verdict = "unknown"
        answer.summary += " Steps on nodes and workloads are not played beside a Placement's workload."


def _simulate_pods(world: World, draft: list[Obj], options: Options, progress: Progress) -> Answer:
    with playing(world, draft, options, progress) as play:
        sim = play.sim
        if (autoscalers := autoscalers_in(play)) is None:
            answer = played_out(play)
            for_others = set[str]()
        else:
            autoscalers.tell(answer := played_out(play, autoscalers.conclude))
            for_others = autoscalers.for_others(answer)
        removed = [name for name, state in answer.node_states.items() if state == "removed"]
        unbilled = {*removed, *for_others}
        changes: list[tuple[str, NodeChange]] = [(name, "added") for name in answer.added_nodes if name not in unbilled]
        changes += [(name, "removed") for name in removed if name not in answer.added_nodes]
        if bill := bill_for(options.prices, sim.cluster.nodes, changes):
            answer.bill, answer.summary = bill, f"{answer.summary} {bill.text}"
    add_remedies(answer, world, draft, options, progress)
    return answer


def autoscalers_in(play: Play) -> "NodeAutoscalers | None":
    """Have the cluster's autoscalers act, if it has any and they are wanted."""
    sim = play.sim
    kinds = {*sim.world.snapshot.by_kind, *(each.ref.kind for each in play.others)}
    if sim.options.no_scale_up or kinds.isdisjoint(("NodePool", "AutoscalerStatus")):
        return None
    from planner.questions.buying.scale_up import NodeAutoscalers  # its solver is slow to import

    sim.grow = (autoscalers := NodeAutoscalers(sim)).grow
    return autoscalers


def played_out(play: Play, settled: Callable[[], None] = lambda: None) -> Answer:
    """Run it, and say what happened. `settled` is called in between."""
    options = play.sim.options
    sim = play.sim
    tally = None
    if options.gpu_totals:
        from planner.questions.gpu_totals import GpuTally  # most simulations never need it

        tally = GpuTally(sim)
    play.run()
    settled()
    gpus = tally.totals() if tally else UNSET
    claims = play.try_unused_claims()
    outcomes = [*sim.outcomes, *unreplaced(sim)]
    asked = at_stake(sim, [*outcomes, *claims])
    # A preempted pod with no controller is only named by the pod that preempts it.
    gone = {o for o in outcomes if o.status == "lost" and o.entry.preempted_by and not o.entry.pod.owner}
    jobs = queued_jobs(sim, outcomes)
    answer = build_answer(sim, [outcome for outcome in outcomes if outcome not in gone], claims)
    answer.workloads = jobs
    answer.verdict = worst(judge(sim, asked), verdict_on(jobs, sim.gate.edited))
    answer.pending_only = answer.verdict == "fits" and not (asked or sim.drafted or play.workloads or play.disrupts)
    inert = answer.pending_only and _is_inert(sim.written)
    answer.pending_only &= not (sim.gate.edited or inert)
    if answer.pending_only:
        answer.verdict = verdict_of([outcome for outcome in outcomes if outcome not in gone])
        answer.verdict = worst(answer.verdict, *map(job_verdict, jobs))
    answer.gpus = gpus
    if options.claims:
        answer.resource_claims = sim.world.devices.claim_objects(o.entry.pod for o in (*outcomes, *claims))
    answer.warnings = warnings_of(sim, outcomes) + _namesakes_elsewhere(play)
    answer.assumptions = assumptions_of(sim, outcomes) + requeue_notes(sim)
    if jobs and sim.gate.queueing:
        answer.assumptions += queue_assumptions(sim.gate.queueing)
    notices = sim.happened(Notice)
    deletes = answer.removed or any(each.code == "pruned" for each in notices)
    opening = "" if deletes else _no_effect(answer, sim.written, inert)
    sentences = filter(None, (opening, _unknown(notices), _refused(sim), summarize(answer)))
    answer.summary = " ".join(sentences) or _nothing_moves(answer, notices)
    if names := [outcome.entry.pod.name for outcome in asked if outcome in gone]:
        answer.summary += f" No controller would make {listed(names)} again."
    return answer


def _namesakes_elsewhere(play: Play) -> list[str]:
    """`helm template` leaves the namespace out, so a forgotten -n turns a rollout into a second copy."""
    snapshot = play.sim.world.snapshot
    workloads = (each for each in play.workloads if each.ref.kind != "Pod")
    unplaced = (each.ref for each in workloads if not dig(each.obj, "metadata", "namespace"))
    new = {ref for ref in unplaced if not ref.find(snapshot)}
    running = (Ref.of(obj) for kind in sorted({ref.kind for ref in new}) for obj in snapshot.of(kind))
    namesakes = [ref for ref in running if ref._replace(namespace="default") in new]
    if not namesakes:
        return []
    names = listed(f"{ref.namespace}/{ref.title}" for ref in namesakes)
    return [f"What names no namespace is taken as new, in default. To change {names}, give the namespace with -n."]


def _is_inert(draft: list[Obj]) -> bool:
    """Of a draft that asks for no pod: whether it is a chart's, and not written to help the pending pods."""
    kinds = {obj["kind"] for obj in draft}
    if kinds & {"Changes", "Node"}:
        return False
    return not all(map(known_kind, draft)) or bool(kinds & {"Service", "PodDisruptionBudget"}) or kinds == {"Namespace"}


def _no_effect(answer: Answer, draft: list[Obj], inert: bool) -> str:
    """Or the answer would open with the pods that were pending already."""
    if inert:
        return "The draft changes no workload."
    closing = (step.keys() & {"cordon", "taint", "label"} for obj in draft for step in steps_of(obj))
    return "No running pod is displaced." if answer.pending_only and answer.pods and any(closing) else ""


def _unknown(notices: list[Notice]) -> str:
    subjects = [notice.subject for notice in notices if notice.code == "undetermined"]
    return f"Whether {listed(subjects)} would fit is unknown." if subjects else ""


def _refused(sim: Simulation) -> str:
    subjects = list(dict.fromkeys(not_created(sim)))
    return f"A ResourceQuota would refuse {listed(subjects)}." if subjects else ""


def _nothing_moves(answer: Answer, notices: list[Notice]) -> str:
    if nodes := {notice.subject for notice in notices if notice.code == "reconfigured"}:
        return f"Every running pod on {counted(len(nodes), 'node')} would still be admitted."
    if waits := next((rollout for rollout in answer.rollouts if rollout.waits_for), None):
        return f"No pod needs a node, but {waits.name} is not complete. {waits.waits_for}"
    if not answer.pending_only:
        return "No pod needs a node: every running pod stays where it is."
    return "No pod needs a node: nothing is drafted, displaced or pending."


def passes(answer: Answer) -> bool:
    """Pods that were pending already are not the draft's failure."""
    return answer.verdict == "fits" or answer.pending_only


QUESTION = Question(
    title="Does it fit?",
    help="""Apply a draft over a snapshot, and say where each pod goes or why it does not fit.

    Without a draft, it explains the snapshot's pending pods.""",
    options=EVERY_OPTION,
    run=lambda world, draft, params, options, progress: simulate(world, draft, options, progress),
    answer=Answer,
    table=answer_table,
    text=answer_text,
    passes=passes,
)
