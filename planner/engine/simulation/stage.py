"""A draft applied over a World, with its pods queued and none tried yet."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field

from planner.engine.dra.eviction import evicted_by_taints, losing_devices
from planner.engine.fleet.draft import is_fleet_object
from planner.engine.kubelet.results import Admission
from planner.engine.results import Options
from planner.engine.scheduler.budgets import Budgets
from planner.engine.scheduler.queue import Entry, in_order
from planner.engine.simulation.changes import Edit
from planner.engine.simulation.drafted_pods import DraftedPods
from planner.engine.simulation.running import replacement, workload_of
from planner.engine.wording import listed
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, describe, known_kind
from planner.kube.pods import Pod
from planner.kube.structure import checked
from planner.kube.validation import check_draft
from planner.kube.versions import Version, parse_time, parse_version

_MOST_ERRORS_SHOWN = 10
# The kinds that drafts have by the thousand. `check_draft` has already judged every field of them.
_VALIDATED = frozenset({"Pod", "ResourceClaim"})


class InvalidDraft(InputError):
    """`index` is the faulty object's place in the draft, so that a caller can name its file and line."""

    index = 0


@dataclass
class Stage:
    world: World
    edit: Edit
    queue: list[Entry] = field(default_factory=list)  # pending, displaced and drafted pods, in order
    budgets: Budgets | None = None  # as they stood before a drain
    # Running pods that a kubelet would refuse under its drafted policy.
    refused_again: list[tuple[Entry, Admission]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)


@contextmanager
def staged(world: World, draft: list[Obj], options: Options) -> Iterator[Stage]:
    """The stage's world is a new one if the draft changes hardware. Afterwards the given one is as it was."""
    version = parse_version(options.kube_version) if options.kube_version else world.cluster.version
    now = parse_time(options.now) if options.now else world.cluster.now
    warnings = [world.version_warning] if world.version_warning and not options.kube_version else []
    warnings += check(draft, world, version)
    edit = _edited(world, draft)
    if edit.rebuild or version != world.cluster.version:
        world = World(edit.objects.copy(), version, now)
    outermost = world.journal.mark() == 0
    try:
        with nullcontext() if outermost and world.last_question else world.journal.fork():
            world.journal.record(setattr, world.cluster, "now", world.cluster.now)
            world.cluster.now = now
            world.cluster.use_objects(edit.objects)
            drafted = DraftedPods(edit, world.cluster, options)
            entries = drafted.entries()
            stage = Stage(world, edit, assumptions=drafted.assumptions)
            stage.queue = in_order([*_change_cluster(stage), *entries])
            stage.warnings = warnings + edit.warnings
            yield stage
    finally:
        if outermost:
            world.cluster.forget()


def check(draft: list[Obj], world: World, version: Version) -> list[str]:
    """Refuse a draft that the API server would; return the warnings."""
    findings = check_draft(draft, version, world.cluster.objects.get)
    if errors := [finding for finding in findings if finding.severity == "error"]:
        first, *others = errors
        more = [f"{describe(draft[f.index])}: {f.field}: {f.message}" for f in others[: _MOST_ERRORS_SHOWN - 1]]
        if len(errors) > _MOST_ERRORS_SHOWN:
            more.append(f"and {len(errors) - _MOST_ERRORS_SHOWN:,} more errors")
        error = InvalidDraft("\n".join([first.message, *more]), obj=describe(draft[first.index]), field=first.field)
        error.index = first.index
        raise error
    if draft and not any(map(known_kind, draft)):
        kinds = ", ".join(Counter(str(obj.get("kind")) for obj in draft))
        raise InputError(f"the draft holds no object that Stowplan simulates, only {kinds}")
    return [": ".join(filter(None, (describe(draft[f.index]), f.field, f.message))) for f in findings]


def _edited(world: World, draft: list[Obj]) -> Edit:
    edit = Edit(world.cluster.objects.copy())
    usable = [(i, obj) for i, obj in enumerate(draft) if known_kind(obj) and not is_fleet_object(obj)]
    # Classes go first so that claims can take their defaults, and steps last so that they can name drafted objects.
    for index, obj in sorted(usable, key=lambda item: {"StorageClass": 0, "Changes": 2}.get(item[1]["kind"], 1)):
        try:
            if obj["kind"] == "Changes":
                edit.run(obj)
            else:
                edit.apply(obj if obj["kind"] in _VALIDATED else checked(obj))
        except InputError as error:
            located = InvalidDraft(error.message, obj=error.obj or describe(obj), field=error.field)
            located.index = index
            raise located from None
    return edit


def _change_cluster(stage: Stage) -> list[Entry]:
    """Take away the pods and nodes that go. Returns the snapshot's pods that wait for a node."""
    world, edit = stage.world, stage.edit
    cluster, objects = world.cluster, edit.objects
    if edit.evicted:
        stage.budgets = Budgets(cluster)
    if edit.failed_devices:
        edit.displace([eviction.pod for eviction in losing_devices(world.devices, edit.failed_devices)])
    if edit.taints_changed:
        edit.displace([eviction.pod for eviction in evicted_by_taints(world.devices)])
    for pod in (edit.displaced | edit.ended).values():
        world.remove_pod(pod)
    for obj in edit.claims:
        world.devices.put(obj)
    for value in (True, False):
        if names := [name for name, cordoned in edit.cordons.items() if cordoned == value]:
            cluster.set_cordoned(cluster.nodes.named(names), value)
    for name in edit.removed_nodes:
        cluster.set_present(cluster.nodes.row_of[name], False)

    waiting = (pod for pod in objects.pods.values() if not pod.node and pod.pending and not pod.deleting)
    entries = [Entry(pod, "pending", workload_of(objects, pod)) for pod in waiting if pod.key not in edit.ended]
    for pod in edit.added_daemons:
        entries.append(Entry(pod.replace(node=""), "displaced", workload_of(objects, pod), only_on=pod.node))
    for name in dict.fromkeys(edit.reconfigured):
        for pod, admission in world.kubelets.readmit(cluster.nodes.row_of[name]):
            if not admission.admitted:
                world.remove_pod(pod)
                stage.refused_again.append((Entry(pod, "displaced", workload_of(objects, pod), name), admission))
    moving = [pod for key, pod in edit.displaced.items() if key not in edit.ended]
    _warn_of_bare_pods(moving, edit)
    return entries + [Entry(replacement(pod), "displaced", workload_of(objects, pod), pod.node) for pod in moving]


def _warn_of_bare_pods(moving: list[Pod], edit: Edit) -> None:
    if bare := [pod.full_name for pod in moving if not pod.owner]:
        edit.warnings.append(
            f"No controller would recreate {listed(bare)}. The answer shows where {'they' if bare[1:] else 'it'} "
            "would go if created again."
        )
