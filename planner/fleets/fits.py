"""Trying a run's workload on every candidate cluster, and reading what came of it."""

from datetime import timedelta
from typing import TYPE_CHECKING

import msgspec
from django.db import transaction
from django.utils import timezone

from planner.accounts.models import User
from planner.fleets import hubs
from planner.fleets.models import Fit
from planner.jobs import services as jobs
from planner.jobs.context import storable
from planner.jobs.models import ACTIVE, Job, State
from planner.kube.kinds import Obj
from planner.scenarios import watch
from planner.scenarios.models import Run
from planner.sources.files import draft_objects

# Every Django process loads this module, so the questions are imported only by the functions that need them.
if TYPE_CHECKING:
    from planner.engine.fleet.results import PlacementResult
    from planner.engine.results import Answer
    from planner.questions.fleet_fit import ClusterFit, PlacementFit


FIT_JOB = "fleet-fit"
PLACING_OPTIONS = ("namespace", "strict", "no_retry", "no_scale_up", "all_or_nothing", "within", "topology_aware")


def workload(run: Run) -> list[Obj]:
    from planner.engine.fleet.draft import workload_of

    return workload_of(draft_objects(run.draft))


def placements_to_fit(run: Run) -> "list[PlacementResult]":
    """The drafted Placements of a succeeded simulation, if its draft also holds a workload."""
    if "Placement" not in run.draft or run.detail_of_id:
        return []
    drafted = [each for each in run.answer.placements if each.drafted]
    return drafted if drafted and workload(run) else []


def asks_anywhere(run: Run) -> bool:
    """Whether its one Placement is only the means to try every cluster."""
    from planner.questions.fleet_fit import ANY_CLUSTER

    return [each.name for each in placements_to_fit(run)] == [ANY_CLUSTER]


@transaction.atomic
def start_fits(run: Run, user: User | None) -> None:
    """Queue a job for each candidate that has a snapshot, unless that snapshot is being tried or has been."""
    from planner.questions.fleet_fit import candidates_of

    names = {name for each in placements_to_fit(run) for name in candidates_of(each)}
    if not names:
        return
    Run.objects.select_for_update().only("pk").get(pk=run.pk)  # two requests must not both start the jobs
    tried = {fit.cluster: fit for fit in Fit.objects.filter(run=run).select_related("job")}
    for name, cluster in sorted(hubs.members(names).items()):
        if old := tried.get(name):
            if old.snapshot_id == cluster.latest_id and old.job and old.job.state in (*ACTIVE, State.SUCCEEDED):
                continue
            old.delete()
            if old.job:
                jobs.cancel(old.job)
        fit = Fit.objects.create(run=run, cluster=name, snapshot_id=cluster.latest_id)
        fit.job = jobs.enqueue(FIT_JOB, fit.pk, user)
        fit.save(update_fields=["job"])


@transaction.atomic
def conclude(run_id: int) -> None:
    """Once every cluster has been tried, add the fit to the verdict and summary that lists and watches go by."""
    run = Run.objects.select_for_update().get(pk=run_id)  # so that of two last jobs, one sees the other's end
    if pending(run):
        return
    found = compared(run)
    is_first = not run.verdict
    parts: list[Answer | PlacementFit] = [*found] if asks_anywhere(run) else [run.answer, *found[:3]]
    verdicts = [each.verdict for each in (*parts, *found)]
    run.verdict = max(verdicts, key=("fits", "unknown", "does-not-fit").index)
    run.summary = storable(" ".join(each.summary for each in parts))
    run.verdict_words = ""  # they were about the hub alone
    run.save(update_fields=["verdict", "verdict_words", "summary"])
    if is_first:
        watch.note_result(run)


def cancel_fits(run: Run) -> None:
    for job in Job.objects.filter(pk__in=Fit.objects.filter(run=run).values("job"), state__in=ACTIVE):
        jobs.cancel(job)


def pending(run: Run) -> int:
    """How many clusters are still being tried."""
    return Fit.objects.filter(run=run, job__state__in=ACTIVE).count()


def cluster_fits(run: Run) -> "dict[str, ClusterFit]":
    from planner.questions.fleet_fit import ClusterFit, unknown

    found = {}
    for fit in Fit.objects.filter(run=run).select_related("job"):
        if fit.result:
            found[fit.cluster] = msgspec.convert(fit.result, ClusterFit)
        elif fit.job and fit.job.state in ACTIVE:
            found[fit.cluster] = unknown(fit.cluster, "It is still being tried.")
        else:
            found[fit.cluster] = unknown(fit.cluster, (fit.job and fit.job.error) or "The simulation was cancelled.")
    return found


def compared(run: Run) -> "list[PlacementFit]":
    from planner.questions.fleet_fit import compare

    fits = cluster_fits(run)
    return [compare(each, fits) for each in placements_to_fit(run)]


def scores(run: Run, name: str = "", valid_hours: int | None = None) -> list[Obj]:
    from planner.questions.fleet_fit import SCORE_RESOURCE, score_objects

    until = timezone.now() + timedelta(hours=valid_hours) if valid_hours else None
    return score_objects(cluster_fits(run).values(), name or SCORE_RESOURCE, until)
