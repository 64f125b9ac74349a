"""Checking a draft's text against a snapshot, without loading the snapshot."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from planner.engine.fleet.draft import concerns_fleet
from planner.engine.steps import read_steps
from planner.engine.steps.add_nodes import AddNodes
from planner.inventory import selectors as inventory
from planner.inventory.models import Snapshot
from planner.kube import versions
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, dig, known_kind
from planner.kube.validation import Finding, check_draft
from planner.kube.workloads import WORKLOAD_KINDS
from planner.scenarios import references
from planner.scenarios.services import PENDING_NAME
from planner.sources.files import draft_objects, parse_draft
from planner.sources.repeated_keys import repeated_keys
from planner.sources.validating import Problem, Verdict, placed

# Each costs a query. A run, which has the whole snapshot, checks every claim.
_MOST_LOOKUPS = 100


def check(text: str, snapshot: Snapshot | None, version: versions.Version | None = None) -> Verdict:
    """Everything that is wrong with a draft, text that is not YAML included."""
    try:
        documents = parse_draft(text)
    except InputError as error:
        problem = Problem(error.field, "Unreadable", error.message, error.obj, "draft", error.line)
        return Verdict(False, [problem], [], 0)
    draft = [document.obj for document in documents]
    version = version or versions.find_version(snapshot and snapshot.kube_version) or versions.NEWEST
    existing = partial(_find, snapshot, iter(range(_MOST_LOOKUPS))) if snapshot else None
    verdict = Verdict(True, [], [], len(draft))
    findings = [*check_draft(draft, version, existing), *_fleet_findings(draft), *_step_findings(draft, snapshot)]
    if snapshot:
        findings += references.missing(draft, snapshot)
    for found in findings:
        problems = verdict.errors if found.severity == "error" else verdict.warnings
        problems += placed(documents[found.index], [found])
    for key, line, first in islice(repeated_keys(text), _MOST_LOOKUPS):
        message = f"`{key:.60}` is written twice, so its value on line {first} is ignored"
        verdict.warnings.append(Problem("", "FieldValueDuplicate", message, "", "draft", line))
    verdict.warnings.sort(key=lambda problem: problem.line or 0)
    verdict.errors.sort(key=lambda problem: problem.line or 0)
    verdict.valid = not verdict.errors
    return verdict


def _find(snapshot: Snapshot, budget: Iterator[int], kind: str, name: str, namespace: str) -> Obj | None:
    return None if next(budget, None) is None else inventory.find_object(snapshot, kind, name, namespace)


def _fleet_findings(draft: list[Obj]) -> list[Finding]:
    if not concerns_fleet(draft):
        return []
    from planner.engine.fleet.checks import check_fleet_draft  # most drafts never need it

    return check_fleet_draft(draft)


def _step_findings(draft: list[Obj], snapshot: Snapshot | None) -> Iterator[Finding]:
    """Malformed steps and, until the draft has made nodes of its own, nodes that the snapshot does not have."""
    known_nodes = snapshot is not None and not any(obj["kind"] == "Node" for obj in draft)
    for index, obj in enumerate(draft):
        if obj["kind"] != "Changes" or not known_kind(obj):
            continue
        try:
            read = read_steps(obj)
        except InputError as error:
            yield Finding(index, "error", error.field, "FieldValueInvalid", error.message)
            continue
        for path, step in read[:_MOST_LOOKUPS]:
            names = [step.like] if isinstance(step, AddNodes) else getattr(step, "nodes", [])[:500]
            if snapshot and known_nodes and names:
                present = set(snapshot.nodes.filter(name__in=names).values_list("name", flat=True))
                for name in names:
                    if name not in present:
                        yield Finding(index, "error", path, "FieldValueNotFound", f"the snapshot has no node {name}")
            known_nodes = known_nodes and not isinstance(step, AddNodes)


def suggested_name(text: str) -> str:
    """For a scenario that was given none: its first workload, else its first object."""
    try:
        draft = draft_objects(text)
    except InputError:
        return "Untitled"
    if not draft:
        return PENDING_NAME
    main = next((obj for obj in draft if obj["kind"] in ("Pod", "Placement", *WORKLOAD_KINDS)), draft[0])
    name = dig(main, "metadata", "name")
    return "".join(filter(str.isprintable, f"{main['kind']} {name}" if name else main["kind"]))
