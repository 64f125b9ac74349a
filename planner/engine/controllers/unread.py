"""Pods with no controller, or with one of a kind that we do not read."""

from planner.engine.cluster.owners import Ref, is_daemon, is_static
from planner.engine.controllers.base import Controller, interrupt
from planner.engine.events import Lost, Tally
from planner.engine.simulation.reconciler import Vacancy
from planner.engine.simulation.state import Simulation
from planner.kube.annotations import ARGO_STEP
from planner.kube.pods import Pod

# Each pod of these is one step of a pipeline, which fails with it.
_STEP_OWNERS = ("Workflow", "TaskRun")


class NoController:
    def __init__(self, sim: Simulation) -> None:
        self.sim = sim

    def lose(self, vacancy: Vacancy) -> None:
        sim, entry = self.sim, vacancy.entry
        if vacancy.cause == "preempted" and (is_static(vacancy.pod) or not vacancy.pod.node):
            # The kubelet keeps the one, and the other was placed in this run, so the request for it stands.
            entry.only_on = vacancy.node if is_static(vacancy.pod) else ""
            sim.create_pod(entry)
        elif vacancy.cause == "deleted" or is_static(vacancy.pod):
            sim.give_up(vacancy)
        else:
            lose_for_good(sim, vacancy)

    def reconcile(self) -> None:
        """Nothing wakes it."""

    def tally(self) -> Tally | None:
        return None

    def conclude(self) -> None:
        """It waits for nothing."""


class UnreadController(Controller):
    def lose(self, vacancy: Vacancy) -> None:
        pod, kind = vacancy.pod, self.ref.kind
        if is_daemon(pod):  # another project's, whose pods are each for one node
            if vacancy.cause in ("node-lost", "tainted"):
                self.sim.give_up(vacancy)
                return
            vacancy.entry.only_on = vacancy.node
        if kind == "Workflow" and ARGO_STEP in pod.annotations:
            why = "its step has a retryStrategy, and its Workflow's retryPolicy and limit are not read"
            vacancy.entry.refused = ("unknown", why)
        elif kind in _STEP_OWNERS or _is_driver(pod):
            interrupt(self.sim, vacancy, always=True)
            lose_for_good(self.sim, vacancy)
            return
        elif kind == "Pod":  # a Spark driver, which makes its executors again
            pass
        elif pod.shape.spec.get("restartPolicy") == "Never":
            why = f"Stowplan does not know whether a {kind} makes a pod again once it has failed"
            vacancy.entry.refused = ("unknown", why)
        else:
            self.sim.note("unread-owner", kind)
        super().lose(vacancy)


def lose_for_good(sim: Simulation, vacancy: Vacancy) -> None:
    pod = vacancy.pod
    if _is_driver(pod):
        sim.events.append(Lost(vacancy.entry, "driver"))
    else:
        sim.events.append(Lost(vacancy.entry, "step-fails" if pod.owner else "bare"))
    for dependent in list(sim.families.of(Ref("Pod", pod.namespace, pod.name)).pods.values()):
        sim.delete_pod(dependent)


def _is_driver(pod: Pod) -> bool:
    return pod.labels.get("spark-role") == "driver"
