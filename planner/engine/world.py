"""Everything that the engine knows of one cluster: its nodes and pods, its devices and its kubelets."""

from datetime import datetime

from planner.engine.cluster.state import Cluster
from planner.engine.dra.state import Devices
from planner.engine.kubelet.state import Kubelets
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod
from planner.kube.versions import Version


class World:
    """Costly to build and cheap to ask: every question leaves it as it found it. One question at a time."""

    def __init__(self, objects: ObjectSet, version: Version | None = None, now: datetime | None = None) -> None:
        self.version_warning = ""
        self.last_question = False  # set it to spare the next question its undoing; the World is of no use afterwards
        if version is None:
            version, self.version_warning = objects.kube_version()
        self.cluster = Cluster(objects, version, now or objects.taken_at())
        self.journal = self.cluster.journal
        self.devices = Devices(self.cluster)
        self.kubelets = Kubelets(self.cluster)

    def remove_pod(self, pod: Pod) -> None:
        """End a pod, running or pending, and free what it holds."""
        if pod.key in self.cluster.row_of_pod:
            self.kubelets.release(pod)
            self.cluster.remove_pod(pod)
        self.devices.release(pod)
