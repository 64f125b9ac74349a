"""Nodes and pods for behaviour that random ones seldom reach: scenarios.py is asked until one fits a theme."""

from scenarios import POLICIES, make_node, make_pod

FIRST = 500  # Nodes from this number on are focused ones.


def cpu_options(config):
    return config.get("cpuManagerPolicyOptions", {})


def app_limits(pod):
    """The first container's whole CPUs (0 unless they would be exclusive) and its MiB of memory."""
    resources = pod["spec"]["containers"][0]["resources"]
    limits = resources.get("limits", {})
    if resources.get("requests", limits) != limits or not limits.get("cpu", "").isdigit():
        return 0, 0
    return int(limits["cpu"]), int(limits["memory"].removesuffix("Mi"))


def without_devices(pod):
    return not any(
        "/" in name for container in pod["spec"]["containers"] for name in container["resources"].get("limits", {})
    )


class WholeCores:
    """full-pcpus-only on SMT machines, asked for odd numbers of CPUs or for most of a NUMA node."""

    def node(self, machine, config):
        return "full-pcpus-only" in cpu_options(config) and len(machine.cpu_ids(core=0)) == 2

    def pod(self, machine, pod, empty):
        cpus, _ = app_limits(pod)
        return cpus % 2 or cpus > len(machine.cpu_ids(numa=0)) / 2


class ClosestNodes:
    """prefer-closest-numa-nodes where there is a choice, asked for more CPUs than a NUMA node has."""

    def node(self, machine, config):
        return (
            "topologyManagerPolicyOptions" in config
            and config["topologyManagerPolicy"] != "single-numa-node"
            and config["cpuManagerPolicy"] == "static"
            and len(machine.distances) >= 4
            and min(machine.distances[0][1:]) != machine.distances[0][1]
        )

    def pod(self, machine, pod, empty):
        return 1 < app_limits(pod)[0] / len(machine.cpu_ids(numa=0)) < 1.7 and without_devices(pod)


class SpanningMemory:
    """A first pod whose memory needs two NUMA nodes, then small ones."""

    def node(self, machine, config):
        return (
            config["memoryManagerPolicy"] == "Static"
            and config["topologyManagerPolicy"] != "single-numa-node"
            and len(machine.distances) in (2, 4)
        )

    def pod(self, machine, pod, empty):
        share = app_limits(pod)[1] / machine.memory_mib[0]
        return without_devices(pod) and (1 < share < 1.3 if empty else 0 < share < 0.3)


class CachePerNode:
    """prefer-align-cpus-by-uncorecache where an L3 is a NUMA node and a socket has several."""

    def node(self, machine, config):
        return (
            "prefer-align-cpus-by-uncorecache" in cpu_options(config)
            and config["topologyManagerPolicy"] == "none"
            and machine.cpu_ids(l3=0) == machine.cpu_ids(numa=0) != machine.cpu_ids(socket=0)
        )

    def pod(self, machine, pod, empty):
        return 1 < app_limits(pod)[0] < len(machine.cpu_ids(numa=0)) and without_devices(pod)


THEMES = (
    WholeCores(),
    ClosestNodes(),
    SpanningMemory(),
    WholeCores(),
    ClosestNodes(),
    CachePerNode(),
    SpanningMemory(),
)


def node_for(rng, number):
    if number < FIRST:
        return make_node(rng, number)
    while True:
        node = make_node(rng, rng.randrange(len(POLICIES)))
        if THEMES[(number - FIRST) % len(THEMES)].node(*node):
            return node


def pod_for(rng, node, name, empty):
    themed = node.number >= FIRST and (empty or rng.random() < 0.7)
    while True:
        pod = make_pod(rng, name, node.name, node.machine, node.config, empty)
        if not themed or THEMES[(node.number - FIRST) % len(THEMES)].pod(node.machine, pod, empty):
            return pod
