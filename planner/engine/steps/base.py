"""What a step is, and the ways in which steps name nodes, devices and objects."""

from collections.abc import Iterable
from typing import ClassVar, Literal

from msgspec import Struct

from planner.engine.cluster.owners import Ref
from planner.engine.simulation.state import Simulation
from planner.engine.wording import did_you_mean
from planner.kube.devices import edits
from planner.kube.devices.slices import Device
from planner.kube.errors import InputError
from planner.kube.kinds import KINDS, Obj
from planner.kube.pods import Pod
from planner.kube.selectors import equalities


class Written(Struct, forbid_unknown_fields=True, rename="camel"):
    pass


class Taint(Written):
    key: str
    value: str = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] = "NoSchedule"


class Step(Written):
    disrupts: ClassVar[bool] = False  # whether it is there to take running pods away

    def run(self, sim: Simulation) -> None:
        raise NotImplementedError


class OnNodes(Step):
    """Applies to the named nodes, and to those with all of the selector's labels."""

    nodes: list[str] = []
    selector: dict[str, str] = {}

    def chosen(self, sim: Simulation) -> list[str]:
        """In name order."""
        cluster = sim.cluster
        for name in self.nodes:
            require_node(sim, name, "nodes")
        matching = cluster.nodes.matching(equalities(self.selector) or None) & cluster.present
        if not (names := sorted({*self.nodes, *cluster.nodes.names_in(matching)})):
            problem = "no node has these labels" if self.selector else "give nodes or a selector"
            raise InputError(problem, field="selector")
        return names


class OnDevice(Step, kw_only=True):
    disrupts = True
    device: str
    node: str = ""  # the device's node, or its pool
    pool: str = ""
    driver: str = ""  # needed only where two drivers use the same name

    def chosen(self, sim: Simulation) -> list[Device]:
        """The device, with its partitions."""
        slices = sim.objects.of("ResourceSlice")
        if self.node:
            require_node(sim, self.node, "node")
        found = edits.find_devices(slices, node=self.node, driver=self.driver, pool=self.pool, name=self.device)
        if len(ids := {device.id for device in found}) != 1:
            problem = f"{len(ids)} devices are called {self.device}; give its node or pool, and its driver"
            raise InputError(problem if ids else f"no ResourceSlice there has a device {self.device}", field="device")
        return edits.with_partitions(slices, found)


class OnObject(Step, kw_only=True):
    kind: str
    name: str
    namespace: str = ""

    def chosen(self, sim: Simulation) -> tuple[Ref, Obj]:
        if self.kind not in KINDS:
            raise InputError(f"Stowplan does not read the kind {self.kind}", field="kind")
        namespace = (self.namespace or sim.options.namespace or "default") if KINDS[self.kind].namespaced else ""
        ref = Ref(self.kind, namespace, self.name)
        if self.kind == "Node":
            require_node(sim, self.name, "name")
        claim = sim.world.devices.claims.get((namespace, self.name)) if self.kind == "ResourceClaim" else None
        if (found := claim.obj if claim else ref.find(sim.objects)) is None:
            keys = sim.objects.pods if self.kind == "Pod" else sim.objects.by_kind.get(self.kind, {})
            raise _missing(ref, (name for space, name in keys if space == namespace), "name")
        return ref, found


def require_node(sim: Simulation, name: str, field: str) -> None:
    cluster = sim.cluster
    row = cluster.nodes.row_of.get(name)
    if row is None or not cluster.present[row]:
        raise _missing(Ref("Node", "", name), cluster.nodes.names_in(cluster.present), field)


def _missing(ref: Ref, others: Iterable[str], field: str) -> InputError:
    place = f" in namespace {ref.namespace}" if ref.namespace else ""
    return InputError(f"there is no {ref.kind} {ref.name}{place}{did_you_mean(ref.name, others)}", field=field)


def node_objects(sim: Simulation, names: Iterable[str]) -> list[Obj]:
    nodes = sim.cluster.nodes
    return [nodes.objects[nodes.row_of[name]] for name in names]


def pods_on(sim: Simulation, names: Iterable[str]) -> list[Pod]:
    """In the order that kubectl lists them."""
    cluster = sim.cluster
    pods = (pod for name in names for pod in cluster.pods_on[cluster.nodes.row_of[name]].values())
    return sorted(pods, key=lambda pod: pod.key)
