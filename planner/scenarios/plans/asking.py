"""Asking a capacity question of a snapshot. The Plan page and REST both come through here."""

from typing import NamedTuple

from django.db import transaction

from planner.accounts.models import User
from planner.inventory.models import Snapshot
from planner.kube.errors import InputError
from planner.kube.kinds import OWN_API, Obj, name_of
from planner.questions import read_params
from planner.questions.size import SizeParams, check_candidates
from planner.scenarios import checking, services
from planner.scenarios.models import SIMULATE, Run, Scenario
from planner.scenarios.plans import drafts, nodes, workloads
from planner.sources.files import parse_draft
from planner.sources.writing import dump_yaml_documents

_NAMES = {
    "fit": "How many more of {} fit?",
    "domains": "Does {} fit whole in one domain?",
    "size": "What should I add for {}?",
    "better": "Which is better for {}?",
}


class Plan(NamedTuple):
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
    return [document.obj for document in parse_draft(text)]


def about_workload(snapshot: Snapshot, question: str, text: str, copies: int, params: Obj, whole: bool = False) -> Plan:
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
        name = _NAMES[question].format(times + name_of(subjects[0]).removesuffix(workloads.EXTRA))
    elif question == "domains" and not subjects:
        name = "How many GPUs are free in each domain?"
    else:
        name = _NAMES[question].format("the draft" if draft else "the pending pods")
    return Plan(name, SIMULATE if question == "better" else question, text, params)


def about_changes(name: str, steps: list[Obj]) -> Plan:
    return Plan(name, SIMULATE, dump_yaml_documents([{"apiVersion": OWN_API, "kind": "Changes", "steps": steps}]))


def about_sweep(snapshot: Snapshot, params: Obj, text: str = "") -> Plan:
    checked_draft(snapshot, text)
    if pool := params.get("pool"):
        nodes.in_pool(snapshot, pool)
    each = (params.get("label") or "node").rpartition("/")[2] + (f" of {pool}" if pool else "")
    return Plan(f"What if I {'drain' if params.get('mode') == 'drain' else 'lose'} any {each}?", "sweep", text, params)


def about_waste(snapshot: Snapshot, text: str = "") -> Plan:
    checked_draft(snapshot, text)
    return Plan("What is wasted?", "waste", text)


def scenario_for(snapshot: Snapshot, plan: Plan, user: User | None) -> Scenario:
    """Asking again adds a run to the same scenario, unless a watch is following that one's last question."""
    name, draft = plan.name[: services.MAX_NAME], plan.draft.replace("\r\n", "\n")
    same = snapshot.scenarios.filter(name=name, draft=draft, watched=False).first()
    return same or services.create_scenario(name, snapshot, draft, user)


@transaction.atomic
def start(snapshot: Snapshot, plan: Plan, user: User | None, options: Obj | None = None) -> Run:
    """Raises InputError, and then leaves nothing behind."""
    params = read_params(plan.question, plan.params)
    if isinstance(params, SizeParams):
        check_candidates(params.candidates, lambda name: snapshot.nodes.filter(name=name).exists())
    return services.start_run(scenario_for(snapshot, plan, user), plan.question, plan.params, options, user)
