"""The controllers. One is made for a workload when something first touches it, and `reconcile` is run when it wakes."""

from planner.engine.cluster.owners import Ref
from planner.engine.controllers.base import Controller
from planner.engine.controllers.cron_job import CronJobController
from planner.engine.controllers.daemon_set import DaemonSetController
from planner.engine.controllers.deployment import DeploymentController
from planner.engine.controllers.job import JobController
from planner.engine.controllers.machine import MachineController
from planner.engine.controllers.pod_sets import PodSetsController
from planner.engine.controllers.replica_set import ReplicaSetController
from planner.engine.controllers.stateful_set import StatefulSetController
from planner.engine.controllers.unread import NoController, UnreadController
from planner.engine.simulation.reconciler import Reconciler
from planner.engine.simulation.state import Simulation
from planner.kube.workloads import WORKLOAD_KINDS

_OWN: dict[str, type[Controller]] = {
    "Deployment": DeploymentController,
    "ReplicaSet": ReplicaSetController,
    "ReplicationController": ReplicaSetController,
    "StatefulSet": StatefulSetController,
    "DaemonSet": DaemonSetController,
    "VirtualMachineInstance": MachineController,
    "Job": JobController,
    "CronJob": CronJobController,
}


def controller_for(sim: Simulation, workload: Ref | None) -> Reconciler:
    if workload is None or workload.kind == "Node":  # which owns its static pods
        return NoController(sim)
    other = PodSetsController if workload.kind in WORKLOAD_KINDS or workload in sim.drafted else UnreadController
    return _OWN.get(workload.kind, other)(sim, workload)
