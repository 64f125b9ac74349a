"""Small nodes with topology, and what their kubelets do."""

from planner.engine.results import Options, no_progress
from planner.engine.world import World
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod
from planner.questions.simulate import simulate
from tests.support import build

VF, GIB = "example.com/vf", 2**30


def on(*zones):
    return {"nodes": [{"ID": str(zone)} for zone in zones]}


def devices(resource, *places):
    return [
        {"resourceName": resource, "deviceIds": [f"d{n}"]} | ({"topology": on(*zones)} if zones else {})
        for n, zones in enumerate(places)
    ]


def machine(name="n", zones=2, cores=4, threads=1, sockets=None, vfs=(), memory=0, held=None, **config):
    """A Node and its NodeTopology. CPU 0 is reserved; `memory` is GiB in each zone, and makes that manager static."""
    count, sockets = zones * cores, sockets or zones
    cpus = [
        {
            "id": cpu,
            "core": cpu % count,
            "socket": cpu % count // cores * sockets // zones,
            "numa": cpu % count // cores,
        }
        for cpu in range(count * threads)
    ]
    settings = {"topologyManagerPolicy": "single-numa-node", "cpuManagerPolicy": "static", "reservedSystemCPUs": "0"}
    allocatable = {"cpuIds": [str(cpu["id"]) for cpu in cpus[1:]], "devices": devices(VF, *vfs)}
    if memory:
        blocks = [{"memoryType": "memory", "size": str(memory * GIB), "topology": on(zone)} for zone in range(zones)]
        allocatable["memory"] = blocks
    topology = build.obj(
        "stowplan/v1",
        "NodeTopology",
        name,
        cpus=cpus,
        numaNodes=[{"id": zone} for zone in range(zones)],
        kubeletConfig=settings | config,
        allocatable=allocatable,
        podResources=listing(held or {}),
    )
    return [build.node(name, str(len(cpus) - 1), "512Gi", extra={VF: str(len(vfs))} if vfs else None), topology]


def listing(held):
    pods = [
        {"name": pod, "namespace": "default", "containers": [{"name": "app", **what}]} for pod, what in held.items()
    ]
    return {"podResources": pods} if pods else {}


def zone_totals(name="n", policy="SingleNUMANodeContainerLevel", **resources):
    """Each resource is a list with (allocatable, available) for each zone."""
    zones = [
        {
            "name": f"node-{zone}",
            "type": "Node",
            "resources": [
                {
                    "name": VF if key == "vf" else key,
                    "capacity": n[zone][0],
                    "allocatable": n[zone][0],
                    "available": n[zone][1],
                }
                for key, n in resources.items()
            ],
        }
        for zone in range(2)
    ]
    return build.obj(
        "topology.node.k8s.io/v1alpha2", "NodeResourceTopology", name, topologyPolicies=[policy], zones=zones
    )


def pinned(name, cpus, vfs=0, memory="1Gi", **spec):
    return build.pod(name, str(cpus), memory, guaranteed=True, extra={VF: str(vfs)} if vfs else None, **spec)


def container(name, cpus, **more):
    return {"name": name, "image": "x", "resources": {"limits": {"cpu": str(cpus), "memory": "1Gi"}}, **more}


def world(*objects):
    return World(ObjectSet(objects))


def admit(place, pod, row=0):
    pod = Pod.from_object(pod)
    admission = place.kubelets.admit(pod, row)
    if admission and admission.admitted:
        place.cluster.add_pod(pod, row)
    return admission


def answer(objects, *draft, **options):
    return simulate(world(*objects), list(draft), Options(**options), no_progress)
