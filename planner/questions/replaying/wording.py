"""A replay's summary, what it assumes, and what it warns of."""

from collections.abc import Iterator

from planner.engine.replay.timeline import Timeline
from planner.engine.replay.traced import TracedRun
from planner.engine.simulation.state import Simulation
from planner.engine.wording import agreeing, counted, listed
from planner.questions.replaying.answer import ReplayAnswer, length
from planner.questions.replaying.templates import Templates
from planner.render.answer import warnings_of
from planner.render.queue_reasons import reason_text
from planner.sources.traces.jobs import Trace


def summary(answer: ReplayAnswer) -> str:
    said = [*_of_trace(answer), *_of_waiting(answer)] or ["No job is waiting."]
    if not answer.known:
        said.insert(0, "Stowplan cannot tell what becomes of some jobs, so these figures may be wrong.")
    return " ".join(said)


def _of_trace(answer: ReplayAnswer) -> Iterator[str]:
    waits = answer.waits
    total = len(answer.jobs)
    if not total:
        return
    if waits.never == total:
        yield f"None of the {counted(total, 'job')} runs." if total > 1 else "The job never runs."
        return
    if waits.never:
        yield f"{waits.never:,} of {total:,} jobs never {agreeing('run', waits.never)}."
        who = "The others"
    elif total > 1:
        who = f"The {total:,} jobs"
    else:
        who = "The job"
    if not waits.longest:
        yield f"{who} {agreeing('start', total)} at once."
    else:
        figures = f"the median is {length(waits.median)}, and the 95th percentile {length(waits.p95)}"
        yield f"{who} {agreeing('wait', total)} {length(waits.mean)} on average; {figures}."
    held = f"{answer.utilisation:.0%} of the {answer.capacity:,.0f} {answer.resource} are held on average"
    yield f"The last ends after {length(answer.last_end)}, and until then {held}."
    if answer.preemptions:
        cost = f", at a loss of {answer.gpu_hours_lost:,.1f} GPU-hours" if answer.gpu_hours_lost else ""
        yield f"Preemption cuts short {counted(answer.preemptions, 'run')}{cost}."


def _of_waiting(answer: ReplayAnswer) -> Iterator[str]:
    starts = [job.start for job in answer.waiting_now if job.start is not None]
    total = len(answer.waiting_now)
    if total:
        times = " to ".join(dict.fromkeys(map(length, (starts[0], starts[-1])))) if starts else ""
        if len(starts) == total:
            when = f"in {times}" if starts[-1] else "at once"
            yield f"The {counted(total, 'job').removeprefix('1 ')} waiting now would start {when}."
        elif starts:
            never = total - len(starts)
            yield f"Of the {total:,} jobs waiting now, {len(starts):,} would start in {times}, and {never:,} never."
        else:
            yield "No job that is waiting now would ever start."


def assumptions(sim: Simulation, templates: Templates, runs: list[TracedRun]) -> Iterator[str]:
    if not runs:
        yield "No other job arrives."
    yield "Pods start and stop at once, nodes stay as they are, and a preempted job starts again from nothing."
    if any(run.priority and run.recipe.local_queue is None for run in runs):
        yield "Without a queue, a priority is that of the job's pods, so the scheduler preempts for it."
    if any(run.priority and run.recipe.local_queue is not None for run in runs):
        yield "In a queue, a priority is Kueue's alone, as a WorkloadPriorityClass is."
    if templates.asked_of and len(templates.gpus.sources) > 1:
        sources = listed(sorted(source.name for source in templates.asked_of))
        yield f"The cluster offers GPUs in several ways, and the jobs ask for those of {sources}."
    if sim.gate.queueing and runs:
        yield "An admitted job that finds no nodes keeps its quota until it does: waitForPodsReady evicts nobody."


def warnings(timeline: Timeline, templates: Templates, trace: Trace) -> Iterator[str]:
    yield from warnings_of(timeline.sim, [])
    if trace.unread:
        yield f"The trace has columns that are not read: {listed(trace.unread, 8)}."
    if ignored := sorted({recipe.ignored_queue for recipe in templates.recipes.values()} - {""}):
        why = "Kueue does not manage them" if timeline.sim.gate.queueing else "the snapshot holds no queues"
        yield f"Jobs name the queue {listed(ignored)}, but {why}, so they run with no quota."
    for doubt in list(timeline.traced.doubts)[:5]:
        yield f"Jobs start as soon as they have quota, which may be too early. {reason_text(doubt)}"
