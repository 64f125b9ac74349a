"""Changes that free a stuck rollout. Each is checked by playing the changed draft."""

from collections.abc import Iterator

from planner.engine.cluster.owners import Ref
from planner.engine.drafts.naming import in_namespace
from planner.engine.drafts.playing import playing
from planner.engine.events import Rolled
from planner.engine.results import Answer, Options, Progress, Remedy, Rollout
from planner.engine.wording import counted
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, dig, known_kind
from planner.kube.written import changes_object

# Each remedy costs a simulation, and a chart that is stuck in many places is seldom mended one rollout at a time.
_MOST_ROLLOUTS = 3


def add_remedies(answer: Answer, world: World, draft: list[Obj], options: Options, progress: Progress) -> None:
    for rollout in [each for each in answer.rollouts if each.status == "stuck" and each.old][:_MOST_ROLLOUTS]:
        ref = Ref(rollout.kind, rollout.namespace, rollout.name)
        draft = in_namespace(draft, options.namespace)
        written = next((obj for obj in reversed(draft) if known_kind(obj) and Ref.of(obj) == ref), None)
        # Of each list the mildest that works is given.
        for choices in (_strategies(rollout, written) if written else (), _steps(rollout, world, ref)):
            for remedy in choices:
                progress(1, f"Looking for what frees {rollout.name}")
                if _completes(world, with_remedy(draft, ref, remedy), ref, options, progress):
                    rollout.remedies.append(remedy)
                    break


def with_remedy(draft: list[Obj], workload: Ref, remedy: Remedy) -> list[Obj]:
    patched = [_merged(obj, remedy.patch) if known_kind(obj) and Ref.of(obj) == workload else obj for obj in draft]
    if remedy.steps:
        patched.append(changes_object(remedy.steps))
    return patched


def _merged(obj: Obj, patch: Obj) -> Obj:
    """A JSON merge patch: null removes a field."""
    changed = {key: _merged(obj.get(key) or {}, new) if isinstance(new, dict) else new for key, new in patch.items()}
    return {key: value for key, value in (obj | changed).items() if value is not None or key not in patch}


def _completes(world: World, draft: list[Obj], workload: Ref, options: Options, progress: Progress) -> bool:
    try:
        with playing(world, draft, options, lambda _, text: progress(1, text)) as play:
            play.sim.explaining = False
            play.run()
    except InputError:
        return False
    return [event.tally for event in play.sim.happened(Rolled) if event.workload == workload][-1].complete


def _strategies(rollout: Rollout, written: Obj) -> Iterator[Remedy]:
    if dig(written, "spec", "paused"):
        yield Remedy("paused: false completes.", {"spec": {"paused": False}})
    elif rollout.kind == "DaemonSet" and dig(written, "spec", "updateStrategy", "rollingUpdate", "maxSurge"):
        patch = {"updateStrategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}}
        yield Remedy("maxSurge: 0 with maxUnavailable: 1 completes.", {"spec": patch})
    elif rollout.kind == "Deployment" and dig(written, "spec", "strategy", "type") != "Recreate":
        for count in sorted({1, 2, (rollout.wanted + 1) // 2} - {0}):
            if count == 1 or count < rollout.wanted:
                rolling = {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": count}}
                yield Remedy(f"maxUnavailable: {count} completes.", {"spec": {"strategy": rolling}})
        recreate = {"strategy": {"type": "Recreate", "rollingUpdate": None}}
        yield Remedy("The Recreate strategy completes, with no pod running for a while.", {"spec": recreate})


def _steps(rollout: Rollout, world: World, ref: Ref) -> Iterator[Remedy]:
    pods = list(world.owners.pods_under(ref))
    unready = [pod.name for pod in pods if not (pod.node and pod.ready)]
    if rollout.kind == "StatefulSet" and unready:
        steps = [{"delete": {"kind": "Pod", "name": name, "namespace": ref.namespace}} for name in unready]
        yield Remedy(f"After kubectl delete pod {' '.join(unready)}, it completes.", steps=steps)
    like = min((pod.node for pod in pods if world.snapshot.get("Node", pod.node)), default="")
    if like and rollout.kind != "DaemonSet":
        for count in sorted({1, rollout.wanted - rollout.updated} - {0}):
            added = [{"addNodes": {"like": like, "count": count}}]
            yield Remedy(f"With {counted(count, 'more node')} like {like}, it completes.", steps=added)
