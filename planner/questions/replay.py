"""How long would jobs wait? Run a trace of them through time, on the cluster as the draft leaves it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated

from msgspec import Meta

from planner.engine.drafts.playing import playing
from planner.engine.kueue.reasons import QueueReason
from planner.engine.replay.clock import JobCourse
from planner.engine.replay.timeline import Timeline
from planner.engine.replay.traced import TracedRun
from planner.engine.results import Options, Progress
from planner.engine.wording import sentence
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.versions import parse_time, parse_version, show_time
from planner.questions.common import Params
from planner.questions.inputs import Flag
from planner.questions.record import Card, Names, Question
from planner.questions.replaying import figures, wording
from planner.questions.replaying.answer import JobTimes, ReplayAnswer
from planner.questions.replaying.durations import Durations, make_way
from planner.questions.replaying.templates import Templates, take_shapes
from planner.render.answer import warnings_of
from planner.render.queue_reasons import reason_text
from planner.render.verdict import undetermined
from planner.sources.traces.jobs import Trace, read_durations, read_length, read_trace, trace_text
from planner.survey.asked import GpuCounter
from planner.survey.occupancy import Occupancy

_TITLE = "How long would jobs wait?"


def _checked_file(read: Callable[[str], Trace], path: str) -> str:
    text = trace_text(path)
    try:
        read(text)
    except InputError as error:
        raise error.within(source=path) from None
    return text


checked_trace = partial(_checked_file, read_trace)


class ReplayParams(Params):
    jobs: Annotated[
        str,
        Meta(description="The trace: a table with the columns name, submit and duration, and others for its size."),
        Flag("--jobs", "FILE", read=checked_trace),
    ] = ""
    history: Annotated[
        int,
        Meta(ge=0, le=3660, description="Take the trace from this many days of the cluster's stored history."),
        Flag("--history", "DAYS"),
    ] = 0
    empty: Annotated[bool, Meta(description="Start without the snapshot's own jobs. Its other pods stay.")] = False
    duration: Annotated[
        str,
        Meta(max_length=100, description="How long each of the snapshot's jobs takes, such as 4h."),
        Flag("--duration", "LENGTH"),
    ] = ""
    durations: Annotated[
        str,
        Meta(description="The same for single jobs: a table with name and duration, and perhaps namespace."),
        Flag("--durations", "FILE", read=partial(_checked_file, read_durations)),
    ] = ""


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise error.within(source=name) from None


def _read(params: ReplayParams) -> tuple[Trace, Trace, float | None]:
    with _reading("jobs"):
        trace = read_trace(params.jobs) if params.jobs else Trace([])
    with _reading("durations"):
        durations = read_durations(params.durations) if params.durations else Trace([])
    with _reading("duration"):
        return trace, durations, read_length(params.duration) if params.duration.strip() else None


def _check(params: ReplayParams, draft: list[Obj], names: Names) -> None:
    timed = bool(params.duration.strip() or params.durations)
    if not (params.jobs or params.history or timed):
        raise InputError("give a trace of jobs, days of history, or the durations of the snapshot's jobs")
    if params.jobs and params.history:
        raise InputError("give a trace of jobs or days of history, not both")
    if timed and (params.empty or params.history):
        raise InputError("durations are for the snapshot's jobs, and this replay starts without those")
    _read(params)


def replay(world: World, draft: list[Obj], params: ReplayParams, options: Options, progress: Progress) -> ReplayAnswer:
    if params.history:
        raise InputError("only a server stores a cluster's history; ask it with --cluster", field="history")
    trace, given, default = _read(params)
    # Undoing a long replay would take as much memory as it has steps, so it gets a World to use up.
    version = parse_version(options.kube_version) if options.kube_version else world.cluster.version
    own = World(world.snapshot, version, parse_time(options.now) if options.now else world.cluster.now)
    own.last_question, own.version_warning = True, world.version_warning
    with playing(own, draft, options, progress) as play:
        sim, answer = play.sim, ReplayAnswer()
        with _reading("jobs"):
            templates = Templates(play, take_shapes(play, trace.jobs))
        sim.explaining = False
        play.run()
        with _reading("jobs"):
            runs = list(map(templates.run_of, trace.jobs))
        answer.assumptions = make_way(sim, {(run.namespace, run.name) for run in runs}, params.empty)
        answer.warnings = warnings_of(sim, [])
        answer.known = not undetermined(sim)
        timeline = Timeline(sim)
        counter = GpuCounter(own)
        durations = Durations(timeline, given.jobs, default, counter)
        gpus = {recipe: counter.of(recipe.pod) for recipe in templates.recipes.values()}
        occupancy = Occupancy(own, of_gpus=(not runs or any(gpus.values())) and templates.gpus.any_gpu)
        history = figures.History(occupancy)

        timeline.play(runs, history.observe, progress)

        answer.jobs = [_times(run, gpus[run.recipe] * run.pods) for run in runs]
        standing = durations.gpus
        answer.waiting_now = sorted((_times(run, standing[run]) for run in durations.waiting), key=_by_start)
        began = sim.cluster.now if standing else trace.began
        answer.began = show_time(began) if began else ""
        answer.resource = "GPUs" if occupancy.of_gpus else "CPUs"
        answer.capacity = occupancy.capacity
        _add_totals(answer, [*((run, job.gpus) for run, job in zip(runs, answer.jobs, strict=True)), *standing.items()])
        _add_waits(answer, runs)
        _add_history(answer, history, timeline.clock.now)
        answer.assumptions += [*durations.assumptions, *wording.assumptions(sim, templates, runs)]
        answer.warnings += [*durations.warnings, *wording.warnings(timeline, templates, trace)]
    answer.summary = wording.summary(answer)
    answer.warnings = list(dict.fromkeys(answer.warnings))
    return answer


def _times(run: JobCourse, gpus: float) -> JobTimes:
    why = reason_text(run.why) if isinstance(run.why, QueueReason) else run.why and sentence(run.why)
    wait = None if run.start is None else max(run.start - run.submit - run.lost, 0)
    start, end, wait = (None if each is None else _tidy(each) for each in (run.start, run.end, wait))
    submit = _tidy(run.submit)
    return JobTimes(
        run.name, run.namespace, run.queue, run.pods, _tidy(gpus), submit, start, end, wait, run.preemptions, why
    )


def _tidy(number: float) -> float:
    return int(number) if number == int(number) else round(number, 6)


def _by_start(job: JobTimes) -> tuple[bool, float]:
    return job.start is None, job.start or 0


def _add_totals(answer: ReplayAnswer, sized: list[tuple[JobCourse, float]]) -> None:
    answer.known &= not any(run.unknown for run, _ in sized)
    answer.preemptions = sum(run.preemptions for run, _ in sized)
    answer.gpu_hours_lost = round(sum(run.lost * gpus for run, gpus in sized) / 3600, 3)
    answer.gpu_hours = round(sum(run.duration * gpus for run, gpus in sized if run.end is not None) / 3600, 3)
    answer.last_submission = _tidy(max((run.submit for run, _ in sized), default=0))
    answer.last_end = _tidy(max((run.end or 0 for run, _ in sized), default=0))


def _add_waits(answer: ReplayAnswer, runs: list[TracedRun]) -> None:
    jobs = answer.jobs or answer.waiting_now
    answer.waits = figures.waits_of("all", jobs)
    if waited := sum(job.wait or 0 for job in answer.jobs):
        answer.queued_share = round(sum(run.queued_for for run in runs if run.start is not None) / waited, 3)
    answer.by_queue = figures.by_queue(jobs)
    if answer.resource == "CPUs" and runs:
        cpus = [run.recipe.pod.shape.requests.get("cpu", 0) * run.pods / 1000 for run in runs]
        answer.by_size = figures.by_size(jobs, cpus, "CPU")
    else:
        answer.by_size = figures.by_size(jobs, [job.gpus for job in jobs], "GPU")


def _add_history(answer: ReplayAnswer, history: figures.History, until: float) -> None:
    answer.over_time = history.spans(until)
    for whole in history.spans(until, 1):
        answer.utilisation, answer.fragmentation = whole.utilisation, whole.fragmentation
    for busy in history.spans(answer.last_submission or until, 1):
        answer.busy_utilisation = busy.utilisation


QUESTION = Question(
    title=_TITLE,
    help="""Run a trace of jobs through time: arrivals, Kueue, the scheduler, preemption and completions.

    It gives each job's start and end, the waits by queue and by size, utilisation, fragmentation and the GPU-hours
    lost to preemption. Given durations, it estimates when each job now waiting starts. Exits 1 if a job's fate is
    unknown.""",
    params=ReplayParams,
    options=("namespace", "within", "topology_aware", "kube_version", "now"),
    check=_check,
    run=replay,
    answer=ReplayAnswer,
    passes=lambda answer: answer.known,
    phrase=lambda params, _: _TITLE if params.jobs or params.history else "When will the waiting jobs start?",
    card=Card(75, "Replay a trace, or our history", "clock", "Replay them"),
)
