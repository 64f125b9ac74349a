"""The controller of a trace's jobs. A job has pods only while it runs or is being tried."""

from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count

from planner.engine.kueue.jobs import JobKey
from planner.engine.kueue.reasons import QueueReason
from planner.engine.kueue.state import Admitted, Decision
from planner.engine.kueue.waiting import Diagnosis
from planner.engine.outcome import Outcome
from planner.engine.replay.backlog import Backlog
from planner.engine.replay.clock import Clock, JobCourse
from planner.engine.replay.recipes import Recipe
from planner.engine.scheduler.framework import Change
from planner.engine.scheduler.gangs import Gang
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import Obj
from planner.kube.pods import Pod

# Doubts that only say that a start may come somewhat later.
_ASSUMED = ("check-pending", "blocked-on-ready")
_LATEST = 5_000 * 365 * 86_400  # a date can hold little more


class TracedRun(JobCourse):
    __slots__ = ("key", "live", "models", "priority", "queued_at", "queued_for", "rank", "recipe")

    def __init__(
        self, recipe: Recipe, name: str, pods: int, priority: int | None, submit: float, duration: float
    ) -> None:
        super().__init__(recipe.namespace, name, pods, submit, duration)
        self.recipe, self.priority = recipe, priority
        self.key: JobKey = ("", "", "")
        self.rank = (0, 0)
        self.models: tuple[Pod, ...] = ()  # once it may have nodes
        self.live: list[Pod] = []
        self.queued_at = submit  # when it last began to wait for Kueue
        self.queued_for: float = 0  # all the time until Kueue admitted it


class TracedJobs:
    def __init__(self, sim: Simulation, clock: Clock) -> None:
        self._sim, self._clock = sim, clock
        self.backlog: Backlog[TracedRun] = Backlog(sim.placer)
        self.doubts: dict[QueueReason, None] = {}  # what may keep Kueue from doing as we have it do
        self._queued: dict[JobKey, TracedRun] = {}
        self._tickets = count()
        self._status: tuple[float, Obj] = (-1, {})

    def arrive(self, run: TracedRun) -> None:
        recipe = run.recipe
        # Names may repeat in a trace, and no object of the cluster has a slash in its name.
        run.key = ("Job", run.namespace, f"{run.name}/{next(self._tickets)}")
        self._clock.waiting += 1
        if recipe.refusal:
            run.why, run.unknown = recipe.refusal, recipe.unknown
        elif recipe.local_queue is None:
            self._line_up(run, (recipe.with_priority(run.priority),) * run.pods)
        else:
            self._queued[run.key] = run
            self._sim.gate.submit(recipe.submission(run.key, run.pods, run.priority), self._hear)

    def start_all_that_fit(self) -> None:
        self.backlog.new_moment()
        for run in self.backlog.turns():
            self._try(run)

    def conclude(self) -> None:
        """Say why each job that still waits does."""
        sim = self._sim
        for line in list(self.backlog.lines.values()):
            outcomes = self._attempt(line.jobs[-1])
            self._remove_pods(line.jobs[-1])
            why = _why_not(outcomes)
            unknown = any(outcome.status == "unknown" for outcome in outcomes)
            for run in line.jobs:
                run.why, run.unknown = why, unknown
        if sim.gate.queueing:
            kueue = sim.gate.queueing.kueue
            diagnosis = Diagnosis(sim.gate.queueing.kueue)
            for key, run in self._queued.items():
                if key not in kueue.grants:
                    wait = diagnosis.of(kueue.jobs[key])
                    run.queue, run.why = wait.queue, wait.reasons[0]
                    run.unknown = bool(sim.gate.queueing.doubts(key))

    def _line_up(self, run: TracedRun, models: tuple[Pod, ...]) -> None:
        run.models = models
        run.rank = (-models[0].shape.priority, next(self._tickets))
        self.backlog.add(run)

    def _hear(self, decision: Decision) -> None:
        grant, queueing = decision.grant, self._sim.gate.queueing
        run = self._queued[grant.job.key]
        if isinstance(decision, Admitted):
            if not run.queue and queueing and run.key in queueing.kueue.jobs:
                for doubt in queueing.doubts(run.key):
                    self.doubts[doubt] = None
                    run.unknown = run.unknown or doubt.code not in _ASSUMED
            run.queue = grant.queue
            run.queued_for += self._clock.now - run.queued_at
            self._line_up(run, run.recipe.admitted(grant))
            return
        if run.start is None:
            self.backlog.remove(run)
        self._stop(run)
        run.models, run.queued_at = (), self._clock.now

    def _try(self, run: TracedRun) -> None:
        """While the cluster settles, the job may already lose its pods or its quota again."""
        rank = run.rank
        outcomes = self._attempt(run)
        failures = [outcome for outcome in outcomes if not outcome.placed or outcome.stuck]
        if run.live and not failures:
            self.backlog.remove(run)
            self._clock.start(run, partial(self._finish, run))
        elif run.live:
            self._remove_pods(run)
            by_starts = any(Change.POD_ADDED in plugin.unblocked_by for each in failures for plugin in each.refusers)
            self.backlog.failed(run, by_starts, any(outcome.victims for outcome in outcomes))
        elif run.rank == rank and run.models:  # placed, and at once preempted by a pod of the snapshot
            self.backlog.failed(run, False, True)

    def _attempt(self, run: TracedRun) -> list[Outcome]:
        sim, name, within = self._sim, run.key[2], self._sim.options.within
        gang = Gang(run.namespace, "the job", None, within) if run.pods > 1 or within else None
        status = self._started_now()
        on_loss = partial(self._lose, run)
        run.live = [model.replace(name=f"{name}/{index}", status=status) for index, model in enumerate(run.models)]
        for pod in run.live:
            sim.create_pod(Entry(pod, gang=gang, on_loss=on_loss))
        sim.settle()
        return [sim.queue.outcomes[pod.namespace, pod.name] for pod in run.live]

    def _lose(self, run: TracedRun) -> None:
        """The scheduler has preempted one of its pods. It keeps its place in line, and any quota."""
        was_running = run.start is not None
        self._stop(run)
        if was_running:
            self.backlog.add(run)

    def _stop(self, run: TracedRun) -> None:
        self._remove_pods(run)
        self._clock.interrupt(run)

    def _finish(self, run: TracedRun) -> None:
        self._remove_pods(run)
        run.models = ()
        if self._queued.pop(run.key, None):
            self._sim.gate.withdraw(run.key)

    def _remove_pods(self, run: TracedRun) -> None:
        pods, run.live = run.live, []
        for pod in pods:
            if pod.key in self._sim.objects.pods:  # one that was preempted has gone already
                self._sim.remove_pod(pod)

    def _started_now(self) -> Obj:
        """Preemption spares the pods that have run longest."""
        now = self._clock.now
        if self._status[0] != now:
            moment = (self._sim.cluster.now or datetime(2000, 1, 1, tzinfo=UTC)) + timedelta(seconds=min(now, _LATEST))
            self._status = now, {"startTime": moment.isoformat(timespec="milliseconds")}
        return self._status[1]


def _why_not(outcomes: list[Outcome]) -> str:
    """A pod's own refusal says more than that it waits for the rest."""
    failed = [outcome for outcome in outcomes if not outcome.placed or outcome.stuck]
    messages = list(dict.fromkeys(outcome.stuck or outcome.message for outcome in failed))
    return "; ".join(messages[:2]) or "it is preempted as soon as it starts"
