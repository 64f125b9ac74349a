"""Watched scenarios: rerunning them on new snapshots, and noticing when the verdict changes."""

from django.db import transaction
from django.db.models import F

from planner.inventory.models import Snapshot
from planner.jobs.models import ACTIVE, Job, State
from planner.kube.errors import InputError
from planner.scenarios import services
from planner.scenarios.models import FAILED, Run, RunQuerySet, Scenario, VerdictChange

# Older automatic runs are deleted, or they would keep every snapshot from being thinned.
AUTOMATIC_RUNS_KEPT = 10


def rerun_watched() -> None:
    due = Scenario.objects.filter(watched=True).annotate(newest=F("snapshot__cluster__latest")).exclude(newest=None)
    for scenario in due.exclude(watched_through=F("newest")):
        with transaction.atomic():
            # Of two beats, one wins this update.
            seen = Scenario.objects.filter(
                pk=scenario.pk, revision=scenario.revision, watched_through=scenario.watched_through
            )
            if seen.update(watched_through=scenario.newest, snapshot=scenario.newest):
                _rerun(Scenario.objects.get(pk=scenario.pk), Snapshot.objects.get(pk=scenario.newest))


def _rerun(scenario: Scenario, snapshot: Snapshot) -> None:
    """Ask the scenario's question, unless its last run asked it of this snapshot."""
    last = scenario.runs.listed().filter(variant="").select_related("job").first()
    try:
        if last and last.snapshot_id == snapshot.pk and last.state in (*ACTIVE, State.SUCCEEDED) and last.is_current:
            return
        asked = scenario.question, scenario.params, scenario.options
        services.start_run(scenario, *asked, snapshot=snapshot, automatic=True)
    except InputError as error:
        _note_failure(scenario, None, str(error))


def note_result(run: Run) -> None:
    """Record a change of verdict, if the cluster caused it: the scenario's draft and question, on a newer snapshot."""
    scenario = _watching(run)
    if scenario is None or not run.verdict:
        return
    last = scenario.changes.first()
    previous = _previous(scenario, run)
    if last and last.verdict == FAILED:
        if run.snapshot_id == run.snapshot.cluster.latest_id:
            _record(scenario, run, run.verdict, run.summary, None, FAILED)
    elif previous and previous.verdict != run.verdict and _moment(previous) < _moment(run):
        _record(scenario, run, run.verdict, run.summary, previous, previous.verdict)
    _forget_old_runs(scenario)


def note_failure(job: Job) -> None:
    """A watch that can no longer answer must not look like one whose answer stands."""
    run = Run.objects.filter(job=job, automatic=True).first() if job.state == State.FAILED else None
    if run and (scenario := _watching(run)):
        _note_failure(scenario, run, job.error)
        _forget_old_runs(scenario)


def _watching(run: Run) -> Scenario | None:
    """The run's scenario, locked, if this is what its watch follows."""
    scenario = Scenario.objects.select_for_update().filter(pk=run.scenario_id or 0, watched=True).first()
    if scenario is None:
        return None
    run.scenario = scenario
    return scenario if run.is_current and run.snapshot.cluster_id == scenario.snapshot.cluster_id else None


def standing_verdict(scenario: Scenario) -> str:
    """For its present draft and question, on the newest snapshot that was asked. Empty if there is none yet."""
    if (last := scenario.changes.first()) and last.verdict == FAILED:
        return FAILED
    run = _newest(scenario.runs.filter(draft=scenario.draft, snapshot__cluster=scenario.snapshot.cluster_id))
    return run.verdict if run else ""


def _newest(runs: RunQuerySet) -> Run | None:
    answered = runs.succeeded().exclude(verdict="").order_by("-snapshot__taken_at", "-snapshot_id", "-id")
    return next((run for run in answered.iterator(20) if run.is_current), None)


def _previous(scenario: Scenario, run: Run) -> Run | None:
    return _newest(scenario.runs.filter(draft=run.draft, snapshot__cluster=run.snapshot.cluster_id).exclude(pk=run.pk))


def _note_failure(scenario: Scenario, run: Run | None, error: str) -> None:
    last = scenario.changes.first()
    if last is None or last.verdict != FAILED:
        answered = scenario.runs.listed().filter(variant="").exclude(verdict="").values_list("verdict", flat=True)
        _record(scenario, run, FAILED, f"The rerun failed: {error}", None, answered.first() or "unknown")


def _record(scenario: Scenario, run: Run | None, verdict: str, summary: str, previous: Run | None, was: str) -> None:
    VerdictChange.objects.create(
        scenario=scenario,
        run=run,
        previous_run=previous,
        verdict=verdict,
        previous_verdict=was,
        summary=summary,
        delivery=VerdictChange.Delivery.PENDING if scenario.webhook else VerdictChange.Delivery.NONE,
    )


def _moment(run: Run) -> tuple[object, int]:
    return run.snapshot.taken_at, run.snapshot_id


def _forget_old_runs(scenario: Scenario) -> None:
    automatic = scenario.runs.filter(automatic=True).exclude(job__state__in=ACTIVE)
    kept = set(automatic.values_list("pk", flat=True)[:AUTOMATIC_RUNS_KEPT])
    kept.update(*scenario.changes.values_list("run", "previous_run")[:1])
    automatic.exclude(pk__in=kept - {None}).delete()
