"""Sort a draft's objects by when they are applied."""

from typing import NamedTuple

from planner.engine.cluster.owners import Ref
from planner.engine.drafts import helm
from planner.engine.fleet.draft import is_fleet_object
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import Obj, known_kind, unexpanded
from planner.kube.workloads import WORKLOAD_KINDS, workload_record


class Drafted(NamedTuple):
    index_in_draft: int
    obj: Obj
    ref: Ref


class SortedDraft(NamedTuple):
    written: set[Ref]  # every object, with the hooks that Helm would skip
    workloads: list[Drafted]  # and pods
    others: list[Drafted]
    hooks: dict[helm.Phase, list[Drafted]]  # those that have pods, in the order that they run


def sort_draft(sim: Simulation, draft: list[Obj]) -> SortedDraft:
    """Notes what is left out."""
    # An object written twice is applied twice, so the last one counts.
    latest: dict[Ref, Drafted] = {}
    for index, obj in enumerate(draft):
        if known_kind(obj) and obj["kind"] not in ("Changes", "SnapshotInfo") and not is_fleet_object(obj):
            ref = Ref.of(obj)
            latest[ref] = Drafted(index, obj, ref)
        elif why := unexpanded(obj):
            sim.note("undetermined", Ref.of(obj).title, why)
    written = set(latest)
    hooks = _take_hooks(sim, latest)
    found = SortedDraft(written, [], [], hooks)
    for each in latest.values():
        (found.workloads if _runs(each) else found.others).append(each)
    return found


def _take_hooks(sim: Simulation, latest: dict[Ref, Drafted]) -> dict[helm.Phase, list[Drafted]]:
    """Take out the hooks that run by themselves or not at all. The rest are applied with the release."""
    hooks = [each for each in latest.values() if helm.is_hook(each.obj)]
    upgrading = bool(hooks) and any(
        each.ref.kind in WORKLOAD_KINDS and each.ref.find(sim.objects) and not helm.is_hook(each.obj)
        for each in latest.values()
    )
    by_phase: dict[helm.Phase, list[Drafted]] = {"before": [], "after": []}
    for each in sorted(hooks, key=lambda each: (helm.weight_of(each.obj), each.ref.name)):
        phase = helm.phase_of(each.obj, upgrading)
        if phase == "never":
            sim.note("hook-skipped", each.ref.title, "an upgrade" if upgrading else "an install")
            del latest[each.ref]
        elif _runs(each):
            by_phase[phase].append(each)
            del latest[each.ref]
    return by_phase


def _runs(each: Drafted) -> bool:
    return each.ref.kind == "Pod" or workload_record(each.obj) is not None
