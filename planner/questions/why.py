"""Why is it waiting? About one pod, workload or queued job alone, with the fewest moves that would let it start."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Annotated

import msgspec
from msgspec import Meta

from planner.engine.cluster.owners import owners_of
from planner.engine.drafts.playing import playing
from planner.engine.kueue.queueing import Queueing, has_queues
from planner.engine.kueue.results import WorkloadResult
from planner.engine.results import Answer, Explanation, Options, PodResult, Progress, Suggestion, no_progress
from planner.engine.scheduler.framework import Stop
from planner.engine.scheduler.gangs import declared_gang
from planner.engine.starting import why_stuck
from planner.engine.wording import agreeing, counted, listed, sentence
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, dig
from planner.kube.pods import Pod
from planner.questions.advice import check_advice
from planner.questions.common import Judgement, Params
from planner.questions.inputs import Flag, Offered
from planner.questions.lose import simulate_steps
from planner.questions.named import Named, find_named
from planner.questions.queues import describe_queues
from planner.questions.record import Card, Question
from planner.questions.room import MOST_PODS, MovePlan, Relocation, make_room
from planner.render.answer_text import explanation_text
from planner.render.text import Table, note_lines, shortened
from planner.render.verdict import verdict_of

_MOST_EXPLANATIONS = 2
_POD_GROUP = "kueue.x-k8s.io/pod-group-name"
_PLACEABLE = ("scheduled", "unschedulable", "rejected")  # what moves can help


class WhyParams(Params):
    name: Annotated[
        str,
        Meta(
            min_length=1,
            max_length=600,
            title="Pod, workload or job",
            description="NAMESPACE/NAME, or NAMESPACE/KIND/NAME where two kinds share the name.",
        ),
        Flag("NAMESPACE/NAME"),
        Offered("waiting"),
    ]


class WhyAnswer(Judgement, kw_only=True):
    subject: str  # "ml/Job/train"
    job: WorkloadResult | None = None  # where it waits for Kueue, and not for a node
    running: int = 0  # its pods that have a node
    pods: list[PodResult] = []  # those that wait
    explanations: list[Explanation] = []  # the commonest few
    moves: list[Relocation] = []  # of running pods, to make room
    would_start: int = 0  # of its waiting pods, with the moves
    fewest: bool = False  # whether fewer moves, or with no moves any, were ruled out
    advice: str = ""  # the moves, in a sentence
    caveats: list[str] = []  # of the moves

    def table(self) -> Table:
        rows: list[list[object]] = [[move.pod, move.source, move.to] for move in self.moves]
        return ["move", "from", "to"], rows

    def text(self) -> str:
        notes = note_lines(self.caveats)
        causes = (explanation_text(found, example) for found, example in self.explained)
        queued = []
        if self.job:
            queued += [reason.text for reason in self.job.reasons[1:]]
            queued += [f"Checked: {remedy.text}" for remedy in self.job.remedies or ()]
        return "\n\n".join(
            filter(None, [self.summary, "\n".join(queued), *causes, self.advice, shortened(*self.table()), notes])
        )

    @property
    def suggestions(self) -> list[Suggestion]:
        """The best few, for the commonest cause."""
        found = [each for cause in self.explanations[:1] for each in cause.suggestions]
        return sorted(found, key=lambda each: (not each.checked, -each.nodes))[:3]

    @property
    def explained(self) -> list[tuple[Explanation, PodResult | None]]:
        return [(found, _example(self.pods, at)) for at, found in enumerate(self.explanations)]


def _example(pods: list[PodResult], explanation: int) -> PodResult | None:
    return next((pod for pod in pods if pod.explanation == explanation), None)


def why(world: World, draft: list[Obj], params: WhyParams, options: Options, progress: Progress) -> WhyAnswer:
    try:
        subject = find_named(world.snapshot, params.name, options.namespace)
    except InputError as error:
        raise error.within(field="name") from None
    waiting = {pod.key: pod for pod in subject.pods if not pod.node and pod.pending}
    running = [pod for pod in subject.pods if pod.node and not pod.finished]
    answer = WhyAnswer(subject=subject.full_name, running=len(running))
    if job := _queued(world, subject, options, progress):
        _tell_of_queue(answer, subject, job)
        return answer
    making = _steps_for_missing_pods(subject, len(waiting) + len(running))
    if not (waiting or making):
        _tell_of_running(answer, world, subject, running)
        return answer

    first = next((pod.full_name for pod in waiting.values()), "")
    simulated = simulate_steps(world, [], making, msgspec.structs.replace(options, explain_pod=first), progress)
    ask_again = partial(_simulate_again, world, making)
    check_advice(world, [], options, simulated, ask_again, about=waiting)
    _keep_own(answer, simulated, {(p.namespace, p.name) for p in simulated.pods if p.origin == "draft"} | set(waiting))
    if not answer.pods:
        _tell_of_running(answer, world, subject, running)
        return answer
    answer.verdict = verdict_of(answer.pods)
    answer.summary = _summary(answer, subject)
    if answer.verdict == "fits" and (new := simulated.added_nodes.keys() & {pod.node for pod in answer.pods}):
        pools = listed(each.pool for each in simulated.scale_up)
        answer.summary = (
            f"{subject.title} waits for the autoscaler, which would add {counted(len(new), 'node')} for it to {pools}."
        )
    if answer.verdict == "does-not-fit" and waiting and all(pod.status in _PLACEABLE for pod in answer.pods):
        others = sum(pod.origin == "pending" and pod.status != "scheduled" for pod in simulated.pods)
        others -= sum(pod.status != "scheduled" for pod in answer.pods)
        _advise(answer, world, list(waiting.values()), others, options, progress)
    return answer


def _simulate_again(world: World, steps: list[Obj], draft: list[Obj], options: Options) -> Answer:
    return simulate_steps(world, draft, steps, options, no_progress)


def _queued(world: World, subject: Named, options: Options, progress: Progress) -> WorkloadResult | None:
    """The job that it is or belongs to, if Kueue has not admitted that."""
    if not has_queues(world.snapshot):
        return None
    names = [subject.name]
    if subject.pods:
        pod = subject.pods[0]
        names += [*(owner.name for owner in owners_of(world.snapshot, pod)), pod.labels.get(_POD_GROUP, "")]
    names += [owner.get("name") for owner in dig(subject.obj, "metadata", "ownerReferences") or ()]
    with playing(world, [], options, progress) as play:
        queueing = Queueing(play.sim.cluster)
        waiting = {job.full_name for key, job in queueing.kueue.jobs.items() if key not in queueing.kueue.grants}
        for name in names:
            if (full_name := f"{subject.namespace}/{name}") in waiting:
                return describe_queues(queueing, full_name).workloads[0]
    return None


def _tell_of_queue(answer: WhyAnswer, subject: Named, job: WorkloadResult) -> None:
    place = f", {job.position:,} of {job.line:,} in line in {job.cluster_queue}" if job.position else ""
    answer.job, answer.summary = job, f"{subject.title} waits for Kueue{place}. {job.summary}"
    about_to_be_admitted = job.reasons[0].code == "untried"  # whether its pods then fit is another question
    answer.verdict = "unknown" if job.status == "unknown" or about_to_be_admitted else "does-not-fit"


def _steps_for_missing_pods(subject: Named, pods: int) -> list[Obj]:
    """Scaling it to the size that it has wakes its controller, which shows what keeps it from making them."""
    replicas = dig(subject.obj, "spec", "replicas")
    if subject.kind not in ("Deployment", "StatefulSet", "ReplicaSet") or pods >= (replicas or 0):
        return []
    return [
        {"scale": {"kind": subject.kind, "namespace": subject.namespace, "name": subject.name, "replicas": replicas}}
    ]


def _keep_own(answer: WhyAnswer, simulated: Answer, own: set[tuple[str, str]]) -> None:
    """Other pods were tried too, since they may go first. Nothing is said of them."""
    answer.pods = [pod for pod in simulated.pods if (pod.namespace, pod.name) in own]
    alike: defaultdict[str, list[PodResult]] = defaultdict(list)
    for pod in answer.pods:
        pod.nodes = None
        if pod.explanation is not None:
            alike[simulated.explanations[pod.explanation].cause].append(pod)
    for place, pods in enumerate(sorted(alike.values(), key=len, reverse=True)):
        if shown := place < _MOST_EXPLANATIONS:
            found = max((simulated.explanations[pod.explanation or 0] for pod in pods), key=_depth)
            example = f"{pods[0].namespace}/{pods[0].name}"
            answer.explanations.append(msgspec.structs.replace(found, pods=len(pods), example=example))
        for pod in pods:
            pod.explanation = place if shown else None
    about_own, about_any = ({text for pod in pods for text in pod.warnings} for pods in (answer.pods, simulated.pods))
    answer.warnings = [text for text in simulated.warnings if text in about_own or text not in about_any]


def _depth(explanation: Explanation) -> int:
    return len(explanation.suggestions) + len(explanation.near_misses) + bool(explanation.claims)


def _summary(answer: WhyAnswer, subject: Named) -> str:
    failed = [pod for pod in answer.pods if pod.status != "scheduled" or pod.stuck]
    name = subject.title
    total = answer.running + len(answer.pods)
    if not failed:
        nodes = listed(dict.fromkeys(pod.node or "" for pod in answer.pods))
        victims = [victim for pod in answer.pods for victim in pod.preempted]
        return f"{name} can start now, on {nodes}" + (f", by preempting {listed(victims)}." if victims else ".")
    if not answer.explanations:
        return f"{name} would not start. {sentence(failed[0].stuck or failed[0].message)}"
    cause = answer.explanations[0]
    if total == 1:
        return f"{name} waits: it {agreeing(cause.cause, 1)}."
    if cause.pods < len(failed):
        which = f"{cause.pods:,}"
    elif len(failed) == 1:
        which = "it"
    else:
        which = "they"
    count = f"{len(failed):,} of the {total:,} pods of {name} {agreeing('wait', len(failed))}"
    return f"{count}: {which} {agreeing(cause.cause, cause.pods)}."


def _tell_of_running(answer: WhyAnswer, world: World, subject: Named, running: list[Pod]) -> None:
    name, cluster = subject.title, world.cluster
    unready = [pod for pod in running if not pod.ready]
    if not running:
        if subject.pods:
            answer.summary = f"{name} has finished, so nothing waits."
        elif subject.wants_pods:
            answer.verdict = "unknown"
            answer.summary = f"{name} has no pods, and the snapshot does not say why. Its events may."
        else:
            answer.summary = f"{name} asks for no pods now, so nothing waits."
    elif not unready:
        nodes = listed(dict.fromkeys(pod.node for pod in running))
        pods = f"its {counted(len(running), 'pod')} {agreeing('run', len(running))}" if running[1:] else "it runs"
        answer.summary = f"{name} is not waiting: {pods} on {nodes}."
    elif stuck := next(_stuck(world, unready), ""):
        answer.verdict = "does-not-fit"
        answer.summary = f"{name} has a node, but cannot start. {sentence(stuck)}"
    else:
        answer.verdict = "unknown"
        answer.summary = (
            f"{name} is not waiting for a node, but {unready[0].name} is not Ready on {unready[0].node}. "
            "The cause is not one of placement: see the pod's events."
        )
    if hidden := cluster.objects.info.forbidden("Pod"):
        answer.verdict, answer.summary = "unknown", f"The import could not list {hidden[0]}s."


def _stuck(world: World, pods: list[Pod]) -> Iterator[str]:
    rows = world.cluster.row_of_pod
    starting = (pod for pod in pods if pod.key in rows and pod.status.get("phase") == "Pending")
    return filter(None, (why_stuck(world, pod, rows[pod.key]) for pod in starting))


def _advise(
    answer: WhyAnswer, world: World, pods: list[Pod], others: int, options: Options, progress: Progress
) -> None:
    if len(pods) > MOST_PODS:
        answer.advice = f"No moves were tried, since more than {MOST_PODS} of its pods wait."
        return
    try:
        gang = declared_gang(world.snapshot, pods[0])
    except Stop:  # it waits for its group, and no move brings that
        return
    if gang and gang.within:
        answer.advice = "No moves were tried, since its pods must share one domain."
        return
    room = make_room(world, pods, options, progress)
    if gang and room.starts < len(pods):
        room = MovePlan([], 0, fewest=False)
    answer.moves, answer.fewest, answer.would_start = room.moves, room.fewest, room.starts
    if not room.moves:
        answer.advice = f"No move of running pods {'would' if room.fewest else 'was found to'} make room."
        return
    count = len(room.moves)
    who = "it" if room.starts == len(pods) else f"{room.starts} of its {len(pods)} waiting pods"
    fewest = ", and no fewer" if room.fewest and count > 1 else ""
    answer.advice = f"{counted(count, 'move')} would let {who} start{fewest}."
    answer.caveats.append(
        "An eviction does not choose the next node: cordon the one that is freed until the moved pods run."
    )
    if restarted := [move.pod for move in room.moves if move.restarts]:
        answer.caveats.append(f"{listed(restarted)} would start {'their' if restarted[1:] else 'its'} work again.")
    if others:
        answer.caveats.append(f"{counted(others, 'other waiting pod')} may take the room first.")


QUESTION = Question(
    title="Why is it waiting?",
    help="""Say why one pod, workload or queued job does not start.

    The advice includes the fewest moves that would make room. Exits 1 unless it runs or could start.""",
    params=WhyParams,
    options=("namespace", "topology_aware", "kube_version", "now"),
    draft="none",
    run=why,
    answer=WhyAnswer,
    phrase=lambda params, _: f"Why is {params.name} waiting?",
    verdict_words={"fits": "not held up", "does-not-fit": "waits"},
    card=Card(65, "One pod, workload or job", "circle-help", "Explain it"),
)
