"""A short list of pod moves that would leave some nodes with all of their GPUs free."""

import msgspec

from planner.engine.cluster.owners import replacement, stays_with_node
from planner.engine.results import Progress
from planner.engine.scheduler.budgets import Budgets
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.placer import Placer
from planner.kube.pods import Pod
from planner.questions.stock import Gpus, gpus_on
from planner.survey.plugins import is_gpu

_MOST_MOVES = 20
_MOST_NODES_TRIED = 200


class Move(msgspec.Struct):
    pod: str
    to: str


class FreedNode(msgspec.Struct):
    node: str
    gpus: int
    moves: list[Move]


def freeing_moves(placer: Placer, gpus: dict[int, Gpus], progress: Progress) -> list[FreedNode]:
    """Each node's moves are simulated on top of the earlier ones. Only partly used nodes receive pods."""
    world, cluster, budgets = placer.world, placer.cluster, Budgets(placer.cluster)
    partly = sorted((row for row, has in gpus.items() if has.used and has.idle), key=lambda row: (gpus[row].used, row))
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
            protected = any(not pod.owner or any(b.allowed <= 0 for b in budgets.covering(pod)) for pod in pods)
            if name in received or too_many or protected:
                continue
            mark, targets[row] = world.journal.mark(), False
            for pod in pods:
                world.remove_pod(pod)
            emptied = not gpus_on(world, row).used
            outcomes = [placer.place(Entry(replacement(pod), "displaced"), targets) for pod in pods] if emptied else []
            if outcomes and all(outcome.placed for outcome in outcomes):
                received.update(outcome.node for outcome in outcomes)
                freed.append(
                    FreedNode(name, gpus[row].total, [Move(o.entry.pod.full_name, o.node or "") for o in outcomes])
                )
            else:
                world.journal.rollback(mark)
                targets[row] = True
    return freed


def _holds_devices(placer: Placer, pod: Pod) -> bool:
    by_plugin = any(is_gpu(name) for name, n in pod.shape.requests.items() if n)
    return not stays_with_node(pod) and (by_plugin or bool(placer.world.devices.held_by(pod)))
