"""Asking a capacity question of a snapshot. The Plan page and REST both come through here."""

from functools import partial
from typing import NamedTuple

from django.db import transaction

from planner.accounts.models import User
from planner.inventory.models import Snapshot
from planner.jobs.models import ACTIVE, State
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, name_of
from planner.kube.written import changes_object
from planner.questions import question_named, read_params
from planner.scenarios import checking, services, unsaved
from planner.scenarios.credentials import storable_draft
from planner.scenarios.models import LOSE, SIMULATE, Run, Scenario
from planner.scenarios.plans import drafts, nodes, workloads
from planner.sources.files import draft_objects
from planner.sources.writing import dump_yaml_documents

BETTER = "better"  # no question of its own, but two simulations side by side


class PlannedQuestion(NamedTuple):
    """A question, ready to be queued."""

    name: str
    question: str
    draft: str = ""
    params: Obj = {}


def checked_draft(snapshot: Snapshot | None, text: str) -> list[Obj]:
    """Raises InputError with the first mistake, while the user still has the form."""
    if errors := checking.check(text, snapshot).errors:
        more = f" (and {len(errors) - 1:,} more)" if errors[1:] else ""
        raise InputError(errors[0].text + more, line=errors[0].line)
    return draft_objects(text)


def about_workload(
    snapshot: Snapshot, question: str, text: str, copies: int, params: Obj, whole: bool = False
) -> PlannedQuestion:
    """`fit` counts towards `copies`, or with `whole` counts sets of that many. The others draft that many."""
    draft = checked_draft(snapshot, text)
    subjects = [drafts.subject_of(draft)] if question == "fit" else drafts.subjects_of(draft)
    added = workloads.beside_running(snapshot, draft) if question == "fit" or copies > 1 else draft
    if question == "fit" and not whole:
        params = {"wanted": copies} | params
    else:
        added = drafts.multiplied(added, copies)
    text = text if added is draft else dump_yaml_documents(added)
    if len(subjects) == 1:
        times = f"{copies:,} × " if copies > 1 and (question != "fit" or whole) else ""
        subject = times + name_of(subjects[0]).removesuffix(workloads.EXTRA)
    else:
        subject = "the draft" if subjects else ""
    if question == BETTER:
        return PlannedQuestion(f"Which is better for {subject or 'the pending pods'}?", SIMULATE, text)
    if question == SIMULATE:
        name = f"Does {subject or 'the change'} fit?" if draft else services.PENDING_NAME
        return PlannedQuestion(name, SIMULATE, text)
    return PlannedQuestion(_phrase(question, params, subject), question, text, params)


def about(snapshot: Snapshot, question: str, params: Obj, text: str = "") -> PlannedQuestion:
    """A question whose draft, if it has one, is applied first."""
    checked_draft(snapshot, text)
    if question == SIMULATE:
        return as_given(question, params, text)
    return PlannedQuestion(_phrase(question, params), question, text, params)


def as_given(question: str, params: Obj, text: str) -> PlannedQuestion:
    """With the draft untouched, as the command line would ask it. The run reports the draft's mistakes."""
    subject = checking.suggested_name(text) if text.strip() else ""
    only_changes = subject.partition(" ")[0] == "Changes"
    if question == SIMULATE and subject:
        name = "What would the changes do?" if only_changes else f"Does {subject} fit?"
    else:
        name = _phrase(question, params, "" if only_changes else subject)
    return PlannedQuestion(name, question, text, params)


def about_changes(name: str, steps: list[Obj]) -> PlannedQuestion:
    """The steps are kept as a draft, which the editor can take further."""
    return PlannedQuestion(name, LOSE, dump_yaml_documents([changes_object(steps)]))


def _phrase(name: str, params: Obj, subject: str = "") -> str:
    question = question_named(name)
    return question.phrase(read_params(name, params), subject) if question.phrase else question.title


def scenario_for(snapshot: Snapshot, plan: PlannedQuestion, user: User | None) -> Scenario:
    """Asking again adds a run to the same scenario, unless a watch is following that one's last question."""
    name = plan.name[: services.MAX_NAME]
    draft = storable_draft(plan.draft)
    same = snapshot.scenarios.filter(name=name, draft=draft, watched=False).first()
    return same or services.create_scenario(name, snapshot, draft, user, from_plan=True)


def shared_run(snapshot: Snapshot, plan: PlannedQuestion) -> Run | None:
    """An unsaved run of a question without a draft that has answered it, or is about to."""
    same = Run.objects.filter(snapshot=snapshot, scenario=None, question=plan.question, name=plan.name)
    answering = same.filter(job__state__in=[*ACTIVE, State.SUCCEEDED])
    return next((run for run in answering if not (run.options or run.draft) and run.params == plan.params), None)


def check(snapshot: Snapshot, plan: PlannedQuestion) -> None:
    """Raises InputError for what can be refused without loading the snapshot."""
    params = read_params(plan.question, plan.params)
    draft = draft_objects(plan.draft)
    question_named(plan.question).check(params, draft, partial(nodes.names, snapshot))


@transaction.atomic
def start(
    snapshot: Snapshot, plan: PlannedQuestion, user: User | None, options: Obj | None = None, save: bool = True
) -> Run:
    """With `save`, in a scenario of its own. Raises InputError, and then leaves nothing behind."""
    check(snapshot, plan)
    if not save:
        return unsaved.start(plan.name, snapshot, plan.question, plan.draft, plan.params, options, user)
    return services.start_run(scenario_for(snapshot, plan, user), plan.question, plan.params, options, user)
