"""A short list of pod moves that would leave some nodes with all of their GPUs free, and usable."""

from collections.abc import Callable

import msgspec

from planner.engine.cluster.owners import owners_of, replacement, stays_with_node
from planner.engine.cluster.state import Cluster
from planner.engine.drafts.playing import playing
from planner.engine.results import Options, Progress
from planner.engine.scheduler.budgets import Budgets
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.placer import Placer
from planner.engine.world import World
from planner.kube.kinds import Obj, dig
from planner.kube.pods import Pod
from planner.kube.written import changes_object
from planner.questions.stock import Gpus, gpus_on
from planner.survey.plugins import is_gpu

_MOST_MOVES = 20
_MOST_NODES_TRIED = 200
_SERVICES = ("ReplicaSet", "StatefulSet", "ReplicationController")


class Move(msgspec.Struct):
    pod: str
    to: str


class FreedNode(msgspec.Struct):
    node: str
    gpus: int
    moves: list[Move]


def may_move(cluster: Cluster, budgets: Budgets, pod: Pod) -> bool:
    """Its controller makes it again, nothing else ends with it, and neither a budget nor a mark protects it."""
    if pod.deleting or not pod.owner or any(budgets.allowed[budget.number] <= 0 for budget in budgets.covering(pod)):
        return False
    marks = pod.annotations
    if marks.get("karpenter.sh/do-not-disrupt", "false") != "false":
        return False
    if marks.get("cluster-autoscaler.kubernetes.io/safe-to-evict") == "false":
        return False
    owners = owners_of(cluster.objects, pod)
    if pod.owner.kind != "Job":
        return pod.owner.kind in _SERVICES and all(each.kind in (*_SERVICES, "Deployment") for each in owners)
    spec = dig(cluster.objects.get("Job", pod.owner.name, pod.namespace), "spec")
    alone = spec and spec.get("parallelism", 1) == 1 and all(each.kind in ("Job", "CronJob") for each in owners)
    return bool(alone and spec.get("backoffLimit") != 0 and not spec.get("podFailurePolicy"))


def freeing_moves(
    placer: Placer, gpus: dict[int, Gpus], usable: Callable[[int], bool], progress: Progress
) -> list[FreedNode]:
    """Each node's moves are simulated on top of the earlier ones. Only partly used nodes receive pods."""
    world = placer.world
    cluster = placer.cluster
    budgets = Budgets(placer.cluster)
    budgets.follow(placer.preemption.allowances())
    partly = [row for row, has in gpus.items() if has.used and has.idle and _in_service(cluster, row)]
    partly.sort(key=lambda row: (gpus[row].used, row))
    targets = cluster.nodes.named(cluster.nodes.names[row] for row in partly)
    freed: list[FreedNode] = []
    received: set[str | None] = set()
    with world.journal.fork():
        for row in partly[:_MOST_NODES_TRIED]:
            name = cluster.nodes.names[row]
            progress(0.9, f"Trying to empty {name}")
            pods = [pod for pod in cluster.pods_on[row].values() if _holds_devices(placer, pod)]
            pods.sort(key=lambda pod: pod.key)  # earlier questions may have left them in any order
            too_many = len(pods) + sum(len(node.moves) for node in freed) > _MOST_MOVES
            if name in received or too_many or not all(pod.node and may_move(cluster, budgets, pod) for pod in pods):
                continue
            mark, targets[row] = world.journal.mark(), False
            for pod in pods:
                world.remove_pod(pod)
            emptied = not gpus_on(world, row).used and usable(row)
            outcomes = [placer.place(Entry(replacement(pod), "displaced"), targets) for pod in pods] if emptied else []
            if outcomes and all(outcome.placed and not outcome.stuck for outcome in outcomes):
                received.update(outcome.node for outcome in outcomes)
                moves = [Move(outcome.entry.pod.full_name, outcome.node or "") for outcome in outcomes]
                freed.append(FreedNode(name, gpus[row].total, moves))
            else:
                world.journal.rollback(mark)
                targets[row] = True
    return freed


def as_draft(freed: list[FreedNode], empty: list[str]) -> list[Obj]:
    """An evicted pod does not choose its node, so those that are to be empty are cordoned meanwhile."""
    pods = (move.pod.partition("/") for node in freed for move in node.moves)
    steps: list[Obj] = [{"cordon": {"nodes": [*(node.node for node in freed), *empty]}}]
    steps += [{"delete": {"kind": "Pod", "namespace": namespace, "name": name}} for namespace, _, name in pods]
    return [changes_object(steps)] if freed else []


def rehearsed(
    world: World, draft: list[Obj], freed: list[FreedNode], empty: list[str], options: Options, progress: Progress
) -> list[FreedNode]:
    """Those whose moves hold when played as a draft, beside the pending pods; with where each pod then goes."""
    while freed:
        with playing(
            world, draft + as_draft(freed, empty), options, lambda *_: progress(0.95, "Checking the moves")
        ) as play:
            play.sim.explaining = False
            play.run()
        moved = [outcome for outcome in play.sim.outcomes if outcome.placed and not (outcome.stuck or outcome.victims)]
        landed = {outcome.entry.pod.full_name: outcome.node or "" for outcome in moved}
        holding = [node for node in freed if all(move.pod in landed for move in node.moves)]
        if len(holding) == len(freed):
            return [FreedNode(n.node, n.gpus, [Move(move.pod, landed[move.pod]) for move in n.moves]) for n in freed]
        freed = holding
    return []


def _in_service(cluster: Cluster, row: int) -> bool:
    conditions = dig(cluster.nodes.objects[row], "status", "conditions") or ()
    return not cluster.cordoned[row] and all(c.get("status") == "True" for c in conditions if c.get("type") == "Ready")


def _holds_devices(placer: Placer, pod: Pod) -> bool:
    by_plugin = any(is_gpu(name) for name, n in pod.shape.requests.items() if n)
    return not stays_with_node(pod) and (by_plugin or bool(placer.world.devices.held_by(pod)))
