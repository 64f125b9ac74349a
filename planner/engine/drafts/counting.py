"""Drafted objects that make no pods, against the ResourceQuotas that count them."""

from collections import Counter

from planner.engine.cluster.owners import Ref
from planner.engine.drafts import helm
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import Obj, dig, known_kind, with_field


def charge_unread(sim: Simulation, draft: list[Obj]) -> None:
    """A snapshot holds no ConfigMap, Secret or the like, so only the base or the quota can show that one is new."""
    seen = {Ref.of(obj) for obj in _unread(sim, sim.options.base)}
    added = Counter[tuple[str, str]]()
    for obj in _unread(sim, draft):
        if (ref := Ref.of(obj)) in seen:
            continue
        seen.add(ref)
        if not (excess := sim.quotas.charge_object(obj)):
            added[ref.kind, ref.namespace] += 1
        elif added[ref.kind, ref.namespace] >= excess.hard:
            sim.note("not-created", ref.title, str(excess))
        else:
            sim.note("undetermined", ref.title, f"it may exist already, and if it does not, {excess}")


def _unread(sim: Simulation, objects: list[Obj]) -> list[Obj]:
    named = (obj for obj in objects if not known_kind(obj) and isinstance(dig(obj, "metadata", "name"), str))
    return [
        with_field(obj, ("metadata", "namespace"), str(obj["metadata"].get("namespace") or sim.options.namespace))
        for obj in named
        if not (isinstance(obj["metadata"].get("annotations"), dict) and helm.is_hook(obj))
    ]
