"""The basic question: apply a draft, try every waiting pod, and say what happens."""

from planner.engine.fleet.draft import concerns_fleet, is_fleet_object, without_fleet
from planner.engine.results import Answer, Options, Progress, no_progress
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.evictions import blocked_evictions
from planner.engine.simulation.node_features import requeue_notes
from planner.engine.simulation.outcome import Outcome
from planner.engine.simulation.placer import Placer
from planner.engine.simulation.quota import quota_warnings
from planner.engine.simulation.run_queue import run_queue
from planner.engine.simulation.stage import Stage, check, staged
from planner.engine.wording import counted
from planner.engine.world import World
from planner.kube import versions
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.pods import Pod
from planner.questions.inputs import EVERY_OPTION
from planner.questions.record import Question
from planner.render.answer import assumptions_of, build_answer, warnings_of
from planner.render.answer_table import answer_table
from planner.render.answer_text import answer_text
from planner.render.summary import drafted, summarize, verdict_of

# --explain lists every node for every pod. Past this many pairs the answer would run to gigabytes.
MAX_EXPLAINED_VERDICTS = 2_000_000


def simulate(
    world: World, draft: list[Obj], options: Options | None = None, progress: Progress = no_progress
) -> Answer:
    """The world is left as it was."""
    options = options or Options()
    if not concerns_fleet(draft):
        return _simulate_pods(world, draft, options, progress)
    from planner.engine.fleet.simulate import simulate_fleet  # most drafts never need it

    now = versions.parse_time(options.now) if options.now else world.cluster.now
    fleet = simulate_fleet(world.cluster.objects, draft, now)
    answer = Answer(
        summary="", verdict="fits", kube_version=options.kube_version or versions.show(world.cluster.version)
    )
    if without_fleet(draft) and any(is_fleet_object(obj) and obj["kind"] == "Placement" for obj in draft):
        check(draft, world, world.cluster.version)
        answer.assumptions = [
            "The workload is meant for the clusters that the Placement chooses, so it is not tried on the hub."
        ]
    elif without_fleet(draft):
        answer = _simulate_pods(world, draft, options, progress)
    answer.placements, answer.impact, answer.warnings = fleet.placements, fleet.impact, fleet.warnings + answer.warnings
    answer.summary = f"{fleet.summary} {answer.summary}".strip()
    answer.verdict = max(fleet.verdict, verdict_of(drafted(answer)), key=("fits", "unknown", "does-not-fit").index)
    return answer


def _simulate_pods(world: World, draft: list[Obj], options: Options, progress: Progress) -> Answer:
    before = world.cluster.objects
    with staged(world, draft, options) as stage:
        cluster = stage.world.cluster
        if options.explain and len(stage.queue) * cluster.nodes.size > MAX_EXPLAINED_VERDICTS:
            raise InputError(
                f"explaining {len(stage.queue):,} pods on {cluster.nodes.size:,} nodes is past the limit of "
                f"{MAX_EXPLAINED_VERDICTS:,} verdicts; explain one pod instead"
            )
        placer = Placer(stage.world, options)
        quotas = quota_warnings(stage)
        outcomes, claims = place_all(stage, placer, progress)
        answer = build_answer(stage, outcomes, claims)
        if stage.budgets:
            stranded = {outcome.entry.pod.key for outcome in outcomes if not outcome.placed}
            answer.blocked_evictions = blocked_evictions(stage.budgets, stage.edit.evicted, stranded)
        if options.claims:
            answer.resource_claims = stage.world.devices.claim_objects(o.entry.pod for o in (*outcomes, *claims))
        answer.warnings = quotas + warnings_of(stage, placer, outcomes)
        answer.assumptions = assumptions_of(stage, outcomes) + requeue_notes(before, stage, placer.scheduler)
    answer.summary = summarize(answer) or _nothing_moves(stage)
    answer.verdict = "does-not-fit" if answer.blocked_evictions else verdict_of(drafted(answer) or list(answer.pods))
    return answer


def place_all(stage: Stage, placer: Placer, progress: Progress = no_progress) -> tuple[list[Outcome], list[Outcome]]:
    """The outcomes of the stage's pods, and then of the drafted claims that no pod uses."""
    pods = [placer.rejected(Outcome(entry, "rejected", node=entry.pod.node), why) for entry, why in stage.refused_again]
    pods += run_queue(placer, stage.queue, progress)
    unused = stage.world.devices.unused_claims(o.entry.pod for o in pods if not o.devices)
    cordoned = stage.world.cluster.cordoned
    allowed = ~cordoned if cordoned.any() else None
    return pods, [placer.place(Entry(claim_pod(*key)), allowed, preempt=False) for key in unused]


def claim_pod(namespace: str, name: str, field: str = "resourceClaimName") -> Pod:
    """A pod that asks for nothing but a claim, and tolerates every taint. No real pod has a slash in its name."""
    spec = {
        "containers": [{"name": "claim"}],
        "tolerations": [{"operator": "Exists"}],
        "resourceClaims": [{"name": "claim", field: name}],
    }
    return Pod.from_object({"metadata": {"name": f"claim/{name}", "namespace": namespace}, "spec": spec})


def _nothing_moves(stage: Stage) -> str:
    if stage.edit.reconfigured:
        return f"Every running pod on {counted(len(set(stage.edit.reconfigured)), 'node')} would still be admitted."
    return "No pod needs a node: nothing is drafted, displaced or pending."


def passes(answer: Answer) -> bool:
    """Where only pending pods were tried the verdict is theirs, and they are not the draft's failure."""
    asked = drafted(answer) or answer.placements or answer.impact or answer.blocked_evictions
    return answer.verdict == "fits" or not asked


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
