"""Apply a draft to a hub's objects, and keep each change as the event that the controller would see."""

from datetime import datetime
from typing import NamedTuple

from planner.engine.fleet.draft import is_fleet_object, is_fleet_step, steps_of
from planner.engine.fleet.results import HubChange
from planner.engine.fleet.schema import PLACEMENT_LABEL, SET_LABEL
from planner.kube.kinds import KINDS, Obj, dig, labels_of, name_of, namespace_of, with_field
from planner.kube.objects import Key, ObjectSet
from planner.kube.typed import as_stored
from planner.kube.versions import show_time

_DEFAULT_SET = "default"


class HubEvent(NamedTuple):
    change: HubChange
    old: Obj | None  # None for an addition, and for a deleted object that is known only by its key
    new: Obj | None


class Applied(NamedTuple):
    objects: ObjectSet
    events: list[HubEvent]  # all but the drafted Placements
    placements: list[Key]  # those, in written order


def apply(objects: ObjectSet, draft: list[Obj], now: datetime) -> Applied:
    """The draft must have passed `check_fleet_draft`."""
    edited, events, placements = objects.copy(), [], []
    for obj in draft:
        events += [_delete(edited, step["delete"]) for step in steps_of(obj) if is_fleet_step(step)]
        if is_fleet_object(obj):
            event = _put(edited, as_stored(obj), now)
            if obj["kind"] == "Placement":
                placements.append((namespace_of(obj), name_of(obj)))
            else:
                events.append(event)
    remaining = [key for key in dict.fromkeys(placements) if edited.get("Placement", key[1], key[0])]
    return Applied(edited, events, remaining)


def _put(objects: ObjectSet, obj: Obj, now: datetime) -> HubEvent:
    kind = obj["kind"]
    name = name_of(obj)
    namespace = namespace_of(obj)
    old = objects.get(kind, name, namespace)
    if old and "status" in old and "status" not in obj:
        obj["status"] = old["status"]  # applying leaves the status alone, unless the draft supposes one
    if kind == "ManagedCluster":
        _stamp_taints(obj, old, now)
        if not labels_of(obj).get(SET_LABEL) and _has_default_set(objects):
            obj = with_field(obj, ("metadata", "labels", SET_LABEL), _DEFAULT_SET)
    objects.put(obj)
    return HubEvent(HubChange("change" if old else "add", kind, name, namespace), old, obj)


def _has_default_set(objects: ObjectSet) -> bool:
    """A hub with that feature makes the set, and its webhook puts each cluster that names no other in it."""
    found = objects.get("ManagedClusterSet", _DEFAULT_SET)
    return bool(found) and all(labels_of(each).get(SET_LABEL) for each in objects.of("ManagedCluster"))


def _stamp_taints(cluster: Obj, old: Obj | None, now: datetime) -> None:
    """A hub's webhook dates each new taint, and leaves the date of one that was there."""

    def identity(taint: Obj) -> tuple[object, ...]:
        return taint.get("key"), taint.get("value") or "", taint.get("effect")

    dates = {identity(taint): taint.get("timeAdded") for taint in dig(old, "spec", "taints") or ()}
    for taint in dig(cluster, "spec", "taints") or ():
        if date := dates.get(identity(taint), show_time(now)):
            taint.setdefault("timeAdded", date)


def _delete(objects: ObjectSet, target: Obj) -> HubEvent:
    kind, name = target["kind"], target["name"]
    namespace = (target.get("namespace") or "default") if KINDS[kind].namespaced else ""
    old = objects.get(kind, name, namespace)
    objects.remove(kind, name, namespace)
    if kind == "Placement":  # its decisions go with their owner
        for decision in objects.of("PlacementDecision"):
            if namespace_of(decision) == namespace and labels_of(decision).get(PLACEMENT_LABEL) == name:
                objects.remove("PlacementDecision", name_of(decision), namespace)
    return HubEvent(HubChange("delete", kind, name, namespace), old, None)
