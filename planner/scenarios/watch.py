"""Watched scenarios: rerunning them on new snapshots, and noticing when the verdict changes."""

import logging

from django.db import transaction
from django.db.models import F

from planner.inventory.models import Snapshot
from planner.jobs.models import ACTIVE, State
from planner.kube.errors import InputError
from planner.scenarios import services
from planner.scenarios.models import SIMULATE, Run, Scenario, VerdictChange

log = logging.getLogger(__name__)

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
                _rerun(scenario, Snapshot.objects.get(pk=scenario.newest))


def _rerun(scenario: Scenario, snapshot: Snapshot) -> None:
    """Ask what was last asked, unless this snapshot already has that answer."""
    runs = scenario.runs.listed().filter(draft=scenario.draft)
    last = runs.first() or scenario.runs.listed().first() or Run(question=SIMULATE)
    for run in runs.filter(snapshot=snapshot, job__state__in=[*ACTIVE, State.SUCCEEDED]):
        if _asks_the_same(run, last):
            return
    try:
        services.start_run(scenario, last.question, last.params, last.options, snapshot=snapshot, automatic=True)
    except InputError as error:
        log.warning("Watched scenario %d cannot be rerun: %s", scenario.pk, error)


def _asks_the_same(run: Run, other: Run) -> bool:
    return (run.question, run.params, run.options) == (other.question, other.params, other.options)


def note_result(run: Run) -> None:
    """Record a change of verdict, if the cluster caused it: the same draft and question, on a newer snapshot."""
    scenario = Scenario.objects.select_for_update().filter(pk=run.scenario_id, watched=True).first()
    if scenario is None or run.detail_of_id or not run.verdict:
        return
    others = scenario.runs.listed().succeeded().filter(draft=run.draft, snapshot__cluster=run.snapshot.cluster_id)
    others = others.exclude(pk=run.pk).order_by("-snapshot__taken_at", "-snapshot_id", "-id")
    previous = next((other for other in others if _asks_the_same(run, other)), None)
    if previous and previous.verdict != run.verdict and _moment(previous) < _moment(run):
        VerdictChange.objects.create(
            scenario=scenario,
            run=run,
            previous_run=previous,
            verdict=run.verdict,
            previous_verdict=previous.verdict,
            summary=run.summary,
            delivery=VerdictChange.Delivery.PENDING if scenario.webhook else VerdictChange.Delivery.NONE,
        )
    _forget_old_runs(scenario)


def _moment(run: Run) -> tuple[object, int]:
    return run.snapshot.taken_at, run.snapshot_id


def _forget_old_runs(scenario: Scenario) -> None:
    automatic = scenario.runs.filter(automatic=True).exclude(job__state__in=ACTIVE)
    kept = set(automatic.values_list("pk", flat=True)[:AUTOMATIC_RUNS_KEPT])
    kept.update(*scenario.changes.values_list("run", "previous_run")[:1])
    automatic.exclude(pk__in=kept - {None}).delete()
