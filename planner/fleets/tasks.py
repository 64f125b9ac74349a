"""Background work: a run's workload on one candidate cluster."""

import msgspec
from django.dispatch import receiver

from planner.fleets import fits
from planner.fleets.models import Fit
from planner.inventory import worlds
from planner.jobs.context import Context, storable
from planner.jobs.models import Job
from planner.jobs.registry import Commit, handler
from planner.jobs.runner import JobFailed
from planner.scenarios.models import SIMULATE, Run
from planner.scenarios.signals import run_succeeded


@receiver(run_succeeded)
def start_fits(run: Run, **_: object) -> None:
    if run.question == SIMULATE and fits.placements_to_fit(run):
        # The Placement's own verdict is only half of it, so the run has none until `conclude` gives it one.
        run.verdict = ""
        Run.objects.filter(pk=run.pk).update(verdict="")
        fits.start_fits(run, run.created_by)
        fits.conclude(run.pk)


def _conclude(job: Job) -> None:
    if fit := Fit.objects.filter(pk=job.subject_id).first():
        fits.conclude(fit.run_id)


@handler(fits.FIT_JOB, on_end=_conclude)
def try_workload(context: Context) -> Commit:
    # Every Django process loads this module, and only workers need the engine.
    from planner.engine.results import Options
    from planner.questions.fleet_fit import fit_from
    from planner.questions.simulate import simulate

    fit = Fit.objects.select_related("run", "snapshot").filter(pk=context.subject_id).first()
    if fit is None or fit.snapshot is None:
        raise JobFailed("The run or the cluster's snapshot was deleted.")
    # The run's version and time are the hub's; each member has its own.
    kept = {name: fit.run.options[name] for name in fits.PLACING_OPTIONS if name in fit.run.options}
    with worlds.borrowed(fit.snapshot) as world:
        answer = simulate(world, fits.workload(fit.run), Options(**kept), context.progress)
    result = fit_from(fit.cluster, answer)
    result.reason = storable(result.reason)
    result.warnings = list(map(storable, result.warnings))
    return lambda: Fit.objects.filter(pk=fit.pk).update(result=msgspec.to_builtins(result))
