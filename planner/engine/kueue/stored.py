"""The Workloads in a snapshot: which job each stands for, and the quota that it holds."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from planner.engine.kueue.intake import Intake, SubmittedJob, WrittenSet, gate, requested_topology
from planner.engine.kueue.jobs import AFTER_ANY_SNAPSHOT, Domain, JobKey, KueueJob, PartGrant, Placed, QuotaGrant
from planner.engine.kueue.queues import Setup
from planner.engine.kueue.quota import Usage
from planner.engine.kueue.reasons import QueueReason
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, condition, describe, dig, has_condition, kind_key, name_of, namespace_of
from planner.kube.kinds.kueue import WORKLOAD
from planner.kube.objects import ObjectSet
from planner.kube.quantity import amounts
from planner.kube.versions import parse_time, show_time


class Stored(NamedTuple):
    submission: SubmittedJob
    job: KueueJob
    grant: QuotaGrant | None


def stored_jobs(objects: ObjectSet, setup: Setup, intake: Intake, now: datetime | None) -> Iterator[Stored]:
    seen: set[JobKey] = set()
    for obj in objects.of(WORKLOAD):
        if has_condition(obj, "Finished"):
            continue
        key = job_key(obj)
        key = (WORKLOAD, key[1], name_of(obj)) if key in seen else key
        seen.add(key)
        try:
            submission = workload_submission(key, obj, now)
            job = intake.job(submission, _queued_at(obj, setup), dig(obj, "metadata", "uid") or "")
            holds = dig(obj, "status", "admission") and not has_condition(obj, "Evicted")
            yield Stored(submission, job, _grant(obj, job, setup) if holds else None)
        except InputError as error:
            raise error.within(obj=describe(obj)) from None


def workload_submission(key: JobKey, obj: Obj, now: datetime | None) -> SubmittedJob:
    spec = obj.get("spec") or {}
    done = {each.get("name"): each.get("count") or 0 for each in dig(obj, "status", "reclaimablePods") or ()}
    sets = []
    for written in spec.get("podSets") or ():
        name = written.get("name") or "main"
        size = max(0, (1 if written.get("count") is None else written["count"]) - done.get(name, 0))
        topology = requested_topology(written.get("topologyRequest") or {})
        least = min(size, written.get("minCount") or size)
        sets.append(WrittenSet(name, written.get("template") or {}, size, least, topology))
    held = gate(obj)
    retry = dig(obj, "status", "requeueState", "requeueAt")
    if spec.get("active") is False:
        held = QueueReason("deactivated")
    elif retry and now and parse_time(retry) > now:
        held = QueueReason("backing-off", retry)
    by_class = dig(spec, "priorityClassRef", "kind") == "WorkloadPriorityClass"
    priority_class = dig(spec, "priorityClassRef", "name") if by_class else ""
    return SubmittedJob(key, spec.get("queueName") or "", tuple(sets), spec.get("priority") or 0, priority_class, held)


def job_key(obj: Obj) -> JobKey:
    """A job goes by its owner's name. A group of plain pods, and a Workload written by hand, go by their own."""
    namespace = namespace_of(obj)
    owners = dig(obj, "metadata", "ownerReferences") or ()
    owner = next((each for each in owners if each.get("controller") or each.get("kind") != "Pod"), None)
    if owner is None:
        return WORKLOAD, namespace, name_of(obj)
    kind = kind_key(owner)
    name = owner.get("name") or ""
    if kind == "LeaderWorkerSet" and (found := re.search(r"-(\d+)-\w+$", name_of(obj))):
        name = f"{name}-group-{found[1]}"
    return kind, namespace, name


@lru_cache(maxsize=4096)
def seconds(time: str | None) -> int:
    return int(parse_time(time).timestamp()) if time else 0


def moment(created: int) -> str:
    """Empty for a job that is drafted, or whose time is not known."""
    return show_time(datetime.fromtimestamp(created, UTC)) if 0 < created < AFTER_ANY_SNAPSHOT else ""


def _queued_at(obj: Obj, setup: Setup) -> int:
    """A job goes to the back of its priority after a failed check, or pods that never became ready."""
    evicted = condition(obj, "Evicted")
    faults = ("AdmissionCheck",) if setup.settings.requeue_by_creation else ("AdmissionCheck", "PodsReadyTimeout")
    if evicted.get("status") == "True" and evicted.get("reason") in faults:
        return seconds(evicted.get("lastTransitionTime"))
    return seconds(dig(obj, "metadata", "creationTimestamp"))


def _grant(obj: Obj, job: KueueJob, setup: Setup) -> QuotaGrant:
    admission, parts, usage = obj["status"]["admission"], [], Usage()
    asked = {part.name: part for part in job.parts}
    for given in admission.get("podSetAssignments") or ():
        if (part := asked.get(given.get("name") or "main")) is None:
            continue
        count = part.size if given.get("count") is None else given["count"]
        size = min(count, part.size)
        flavors = given.get("flavors") or {}
        held = amounts(given.get("resourceUsage")) or {name: n * count for name, n in part.pods.charged.items()}
        for resource, flavor in flavors.items():
            total = held.get(resource, 0)
            usage[flavor, resource] = usage.get((flavor, resource), 0) + (
                total // count * size if size < count else total
            )
        placed = None
        on_nodes = [name for name in flavors.values() if name in setup.flavors and setup.flavors[name].levels]
        if on_nodes and (assignment := given.get("topologyAssignment")):
            placed = Placed(on_nodes[0], tuple(assignment.get("levels") or ()), _domains(assignment))
        parts.append(PartGrant(part.name, part.pods, size, flavors, placed))
    states = () if has_condition(obj, "Admitted") else dig(obj, "status", "admissionChecks") or ()
    checks = tuple(state.get("name") or "" for state in states if state.get("state") != "Ready")
    since = seconds(condition(obj, "QuotaReserved").get("lastTransitionTime"))
    return QuotaGrant(job, admission.get("clusterQueue") or "", tuple(parts), usage, since, checks)


def _domains(assignment: Obj) -> dict[Domain, int]:
    """v1beta1 lists the domains. v1beta2 packs them by column, with what the values share written once."""
    found = {tuple(each.get("values") or ()): each.get("count") or 0 for each in assignment.get("domains") or ()}
    for packed in assignment.get("slices") or ():
        counts = packed.get("podCounts") or {}
        columns = []
        for level in packed.get("valuesPerLevel") or ():
            each = level.get("individual") or {"roots": [level.get("universal") or ""]}
            columns.append(
                [(each.get("prefix") or "") + root + (each.get("suffix") or "") for root in each.get("roots") or ()]
            )
        pods = counts.get("individual") or [counts.get("universal") or 0]
        for index in range(max(map(len, columns)) if columns and all(columns) else 0):
            found[tuple(column[index % len(column)] for column in columns)] = pods[index % len(pods)]
    return found
