"""Sort a draft's objects by when they are applied."""

from typing import NamedTuple

import msgspec

from planner.engine.cluster.owners import Ref
from planner.engine.drafts import helm
from planner.engine.fleet.draft import is_fleet_object
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import Obj, kind_key, known_kind, unexpanded
from planner.kube.workloads import WORKLOAD_KINDS, workload_record


class Drafted(msgspec.Struct, frozen=True):
    index_in_draft: int
    obj: Obj
    ref: Ref
    like: int  # the index of the first object that differs from it only in names


class SortedDraft(NamedTuple):
    written: set[Ref]  # every object, with the hooks that Helm would skip
    workloads: list[Drafted]  # and pods
    others: list[Drafted]
    hooks: dict[helm.Phase, list[Drafted]]  # those that have pods, in the order that they run


def sort_draft(sim: Simulation, draft: list[Obj], alike: list[int]) -> SortedDraft:
    """Notes what is left out."""
    # An object written twice is applied twice, so the last one counts.
    latest: dict[Ref, Drafted] = {}
    firsts: dict[int, Ref] = {}
    for index, (obj, like) in enumerate(zip(draft, alike, strict=True)):
        if first := firsts.get(like):
            ref = Ref(first.kind, first.namespace, obj["metadata"]["name"])
            if ref.kind == "ResourceClaim" and "spec" in obj:  # `Devices.spec_of` then reads them as one
                obj = obj | {"spec": draft[like]["spec"]}
        elif known_kind(obj) and obj["kind"] not in ("Changes", "SnapshotInfo") and not is_fleet_object(obj):
            ref = firsts[like] = Ref.of(obj)
        else:
            if why := unexpanded(obj):
                sim.note("undetermined", Ref.of(obj).title, why)
            continue
        latest[ref] = Drafted(index, obj, ref, like)
    written = set(latest)
    hooks = _take_hooks(sim, latest, {like for like in firsts if helm.is_hook(draft[like])})
    running = {like for like in firsts if _runs(draft[like])}
    found = SortedDraft(written, [], [], hooks)
    for each in latest.values():
        (found.workloads if each.like in running else found.others).append(each)
    return found


def _take_hooks(sim: Simulation, latest: dict[Ref, Drafted], marked: set[int]) -> dict[helm.Phase, list[Drafted]]:
    """Take out the hooks that run by themselves or not at all. The rest are applied with the release."""
    hooks = [each for each in latest.values() if each.like in marked]
    upgrading = bool(hooks) and any(
        each.ref.kind in WORKLOAD_KINDS and each.ref.find(sim.objects) and each.like not in marked
        for each in latest.values()
    )
    by_phase: dict[helm.Phase, list[Drafted]] = {"before": [], "after": []}
    for each in sorted(hooks, key=lambda each: (helm.weight_of(each.obj), each.ref.name)):
        phase = helm.phase_of(each.obj, upgrading)
        if phase == "never":
            sim.note("hook-skipped", each.ref.title, "an upgrade" if upgrading else "an install")
            del latest[each.ref]
        elif _runs(each.obj):
            by_phase[phase].append(each)
            del latest[each.ref]
    return by_phase


def _runs(obj: Obj) -> bool:
    return kind_key(obj) == "Pod" or workload_record(obj) is not None
