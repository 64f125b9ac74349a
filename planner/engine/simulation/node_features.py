"""Whether a draft's changes would make the scheduler look again at pods that wait for a declared feature."""

from planner.engine.scheduler.framework import Change, Event
from planner.engine.scheduler.plugins.nodedeclaredfeatures import NodeDeclaredFeatures
from planner.engine.simulation.state import Simulation
from planner.engine.wording import listed
from planner.kube.kinds import name_of
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod


def requeue_notes(sim: Simulation) -> list[str]:
    """The simulation tries every pending pod, but a real scheduler waits for a hint."""
    before, scheduler = sim.world.snapshot, sim.placer.scheduler
    if not sim.world.owners.pending:
        return []
    changed = before.by_kind.get("Node") != sim.objects.by_kind.get("Node")
    node_events = _node_events(before, sim.objects) if changed else []
    notes: dict[str, list[str]] = {}
    for entry in sim.queue.entries.values():
        old = before.pods.get(entry.pod.key)
        if old is None or (old is entry.pod and not node_events) or not old.pending:
            continue
        profile = scheduler.profile_of(old)
        plugin = scheduler.plugins_of(profile).get(NodeDeclaredFeatures.name) if profile else None
        if not isinstance(plugin, NodeDeclaredFeatures) or not (plugin.needs(old) or plugin.needs(entry.pod)):
            continue
        events = [*node_events, Event(Change.POD_UPDATED, old, _as_update(old, entry.pod))]
        helping = next((event.change for event in events if plugin.could_help(old, event)), None)
        notes.setdefault("" if helping is None else plugin.unblocked_by[helping], []).append(old.full_name)
    return [
        f"The draft re-queues {listed(pods)}: {cause}."
        if cause
        else f"The draft changes neither the features that nodes declare nor those needed by {listed(pods)}."
        for cause, pods in notes.items()
    ]


def _node_events(before: ObjectSet, after: ObjectSet) -> list[Event]:
    pairs = ((before.get("Node", name_of(node)), node) for node in after.of("Node"))
    return [Event(Change.NODE_UPDATED if old else Change.NODE_ADDED, old, new) for old, new in pairs if old is not new]


def _as_update(old: Pod, new: Pod) -> Pod:
    """A drafted pod replaces its namesake, so it is that pod whatever its uid."""
    return new.replace(metadata=old.metadata)
