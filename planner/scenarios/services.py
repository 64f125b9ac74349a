"""Everything that writes scenarios and starts runs. Pages, REST and the demo all come through here."""

from collections.abc import Mapping
from typing import Any

import msgspec
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from planner.accounts import audit, crypto
from planner.accounts.addresses import check_url
from planner.accounts.models import User
from planner.inventory.models import Snapshot
from planner.jobs import services as jobs
from planner.jobs.models import Job, State
from planner.kube.errors import InputError
from planner.scenarios.asking import checked_options, checked_params
from planner.scenarios.credentials import storable_draft
from planner.scenarios.models import SIMULATE, FormValues, Run, Scenario, VerdictChange
from planner.sources import limits

RUN_JOB = "run"
MAX_DRAFT_CHARACTERS = limits.DRAFT_CHARACTERS
MAX_NAME = 200
PENDING_NAME = "Why are pods pending?"

Settings = Mapping[str, Any] | msgspec.Struct | None


class EditConflict(Exception):
    """Someone else saved the scenario after the revision that this edit started from."""

    def __init__(self, current: Scenario) -> None:
        who = current.updated_by or "Someone"
        super().__init__(f"{who} saved revision {current.revision} of this scenario in the meantime.")
        self.current = current


def _checked(fields: dict[str, Any]) -> dict[str, Any]:
    if "snapshot" in fields and not fields["snapshot"].ready:
        raise InputError(f"snapshot {fields['snapshot'].pk} has not been imported", field="snapshot")
    if "draft" in fields:
        limits.check_draft_size(fields["draft"])
        fields["draft"] = storable_draft(fields["draft"])
    return fields


@transaction.atomic
def create_scenario(name: str, snapshot: Snapshot, draft: str, user: User | None = None, **more: Any) -> Scenario:
    """Save a draft, mistakes included: a run reports those. `more` are other fields. Raises InputError."""
    fields = _checked({"snapshot": snapshot, "draft": draft})
    scenario = Scenario.objects.create(name=name[:MAX_NAME], owner=user, updated_by=user, **fields, **more)
    audit.record(user, "created scenario", scenario)
    return scenario


@transaction.atomic
def update_scenario(scenario: Scenario, revision: int, user: User | None, **fields: Any) -> Scenario:
    """Change name, description, snapshot or draft, if `revision` is still the newest. Raises EditConflict."""
    current = Scenario.objects.select_for_update().get(pk=scenario.pk)
    changed = {name: value for name, value in _checked(fields).items() if not _holds(current, name, value)}
    if not changed:
        return current
    if current.revision != revision:
        raise EditConflict(current)
    Scenario.objects.filter(pk=current.pk).update(
        revision=F("revision") + 1,
        updated_by=user,
        updated_at=timezone.now(),
        watched_through=0,
        from_plan=False,
        **changed,
    )
    current = Scenario.objects.get(pk=current.pk)
    audit.record(user, "edited scenario", current, f"{', '.join(changed)}; now revision {current.revision}")
    return current


def _holds(scenario: Scenario, field: str, value: object) -> bool:
    try:
        return getattr(scenario, field) == value
    except crypto.DecryptionError:
        return False


def set_options(scenario: Scenario, options: Settings) -> None:
    """Keep the options of the next run. They are no part of a revision."""
    if not _holds(scenario, "options", checked := checked_options(options)):
        Scenario.objects.filter(pk=scenario.pk).update(options=checked, watched_through=0)
        scenario.options = checked


def duplicate_scenario(scenario: Scenario, user: User | None, name: str = "", **edits: Any) -> Scenario:
    """A copy without the runs, the watch or the webhook."""
    copied = ("snapshot", "draft", "description", "question", "params", "options")
    fields = {field: edits[field] if field in edits else getattr(scenario, field) for field in copied}
    return create_scenario(name or f"{scenario.name[: MAX_NAME - 7]} (copy)", user=user, **fields)


@transaction.atomic
def delete_scenario(scenario: Scenario, user: User | None) -> None:
    delete_runs(scenario.runs.all())
    audit.record(user, "deleted scenario", scenario)
    scenario.delete()


@transaction.atomic
def delete_run(run: Run, user: User | None) -> None:
    """With its draft and its answer. A scenario that only held the run's question goes with its last run."""
    audit.record(user, "deleted", run)
    delete_runs(Run.objects.filter(Q(pk=run.pk) | Q(detail_of=run)))
    Scenario.objects.filter(pk=run.scenario_id or 0, from_plan=True, watched=False, runs=None).delete()


@transaction.atomic
def note_mistake(run: Run, error: InputError) -> None:
    """Record the field that a question failed on. One typed into a form leaves no scenario behind."""
    typed = FormValues.objects.filter(run=run).exists()
    if typed or (not error.obj and error.field in run.params):
        Run.objects.filter(pk=run.pk).update(wrong_param=error.field[:50] or "draft")
    if typed and run.scenario and run.scenario.from_plan and run.scenario.runs.count() == 1:
        Run.objects.filter(pk=run.pk).update(scenario=None, name=run.title)
        run.scenario.delete()


def delete_runs(runs: QuerySet[Run]) -> None:
    own = list(Job.objects.filter(pk__in=runs.values("job")))
    for job in own:
        if job.is_active:
            jobs.cancel(job)
    VerdictChange.objects.filter(run__in=runs).delete()
    runs.delete()
    Job.objects.filter(pk__in=[job.pk for job in own]).update(error="")  # it may quote the draft


@transaction.atomic
def set_watched(scenario: Scenario, watched: bool, user: User | None) -> None:
    if Scenario.objects.filter(pk=scenario.pk, watched=not watched).update(watched=watched, watched_through=0):
        audit.record(user, "watched scenario" if watched else "stopped watching scenario", scenario)
    scenario.watched = watched


@transaction.atomic
def set_webhook(scenario: Scenario, url: str, user: User | None) -> None:
    """Set where verdict changes go, or with an empty address remove it. Callers allow this to admins only."""
    if url:
        check_url(url)
    scenario.webhook = crypto.encrypt(url.encode()) if url else b""
    scenario.save(update_fields=["webhook"])
    audit.record(user, "set the webhook of" if url else "removed the webhook of", scenario, scenario.webhook_host)


@transaction.atomic
def start_run(
    scenario: Scenario | None,
    question: str = SIMULATE,
    params: Settings = None,
    options: Settings = None,
    user: User | None = None,
    *,
    snapshot: Snapshot | None = None,
    draft: str | None = None,
    detail_of: Run | None = None,
    variant: str = "",
    automatic: bool = False,
    name: str = "",
) -> Run:
    """Queue a question about the scenario's snapshot and draft, or about those given. Raises InputError.

    Unless the run is a variation or a detail, its question and options become the scenario's.
    """
    fields = _checked({"snapshot": snapshot or (scenario and scenario.snapshot)})
    fields |= {"draft": scenario.draft} if scenario and draft is None else _checked({"draft": draft or ""})
    run = Run.objects.create(
        scenario=scenario,
        name=name[:MAX_NAME],
        question=question,
        params=checked_params(question, params),
        options=checked_options(options),
        created_by=user,
        detail_of=detail_of,
        variant=variant,
        automatic=automatic,
        **fields,
    )
    if scenario and not (variant or detail_of or automatic):
        # The watch looks again, in case this run is not on the newest snapshot.
        scenario.question, scenario.params, scenario.options = run.question, run.params, run.options
        scenario.watched_through = 0
        scenario.save(update_fields=["question", "params", "options", "watched_through"])
    run.job = jobs.enqueue(RUN_JOB, run.pk, user)
    run.save(update_fields=["job"])
    if user and scenario and not detail_of:
        audit.record(user, "started", run, question)
    return run


def rerun(run: Run, user: User | None, snapshot: Snapshot | None = None) -> Run:
    """The same question and draft again, on the cluster's newest snapshot unless another is given."""
    snapshot = snapshot or run.snapshot.cluster.latest
    return start_run(
        run.scenario,
        run.question,
        run.params,
        run.options,
        user,
        snapshot=snapshot,
        draft=None if run.is_current else run.draft,
        variant=run.variant or ("" if run.is_current or not run.scenario else f"repeat of run {run.pk}"),
        name=run.name,
    )


@transaction.atomic
def cancel_run(run: Run, user: User | None) -> None:
    if run.job and jobs.cancel(run.job):
        audit.record(user, "cancelled", run)


def scores_run(run: Run, pod: str) -> Run | None:
    """The latest run that was started to score every node for one "namespace/name" of this run."""
    return next((detail for detail in run.details.select_related("job") if detail.options["explain_pod"] == pod), None)


def start_scores(run: Run, pod: str, user: User | None) -> Run:
    """Repeat a simulation, keeping every node's verdict and scores for one pod. Asking twice starts one run."""
    found = scores_run(run, pod)
    if found and found.state not in (State.FAILED, State.CANCELLED):
        return found
    options = run.options | {"explain": False, "explain_pod": pod}
    return start_run(
        run.scenario, run.question, run.params, options, user, snapshot=run.snapshot, draft=run.draft, detail_of=run
    )
