"""Random machines, kubelet configurations and pods, sized so that nodes fill up and fragment."""

from machine import PAGE_KIB, Device, Machine, cpu_list, lay_out_cpus
from standins import FINISHES_AT_ONCE

GPU, NIC = "example.com/gpu", "example.com/nic"
POLICIES = ("single-numa-node", "restricted", "best-effort", "none", "restricted", "single-numa-node", "best-effort")
SHAPES = {(1, 1): 2, (2, 1): 7, (1, 2): 2, (2, 2): 6, (1, 4): 2, (2, 4): 2}  # (sockets, NUMA nodes in each): weight


def pick(rng, weights):
    return rng.choices(list(weights), list(weights.values()))[0]


def make_node(rng, number):
    """A machine and the kubelet configuration for it."""
    sockets, per_socket = pick(rng, SHAPES)
    nodes = sockets * per_socket
    cores = rng.choice({1: (8, 12, 16), 2: (6, 8, 12, 16), 4: (4, 6, 8), 8: (2, 4)}[nodes])
    cores_per_l3 = rng.choice(
        [cores, cores * per_socket, *(n for n in (2, 3, 4, 4, 8) if n < cores and cores % n == 0)]
    )
    numbering = pick(rng, {"split": 5, "adjacent": 4, "alternating": sockets - 1})
    cpus = lay_out_cpus(sockets, per_socket, cores, pick(rng, {2: 7, 1: 3}), cores_per_l3, numbering)
    memory = rng.choice((16, 32, 64)) * 1024
    pages = {name: count for name, count in (("hugepages-1Gi", 4), ("hugepages-2Mi", 1024)) if rng.random() < 0.45}
    machine = Machine(
        cpus,
        make_distances(rng, nodes, per_socket),
        [memory - rng.choice((0, 0, 137, 512)) for _ in range(nodes)],
        [
            {name: count * rng.choice((1, 1, 1, 2, 0 if node else 1)) for name, count in pages.items()}
            for node in range(nodes)
        ],
        {name: make_devices(rng, name, nodes) for name, odds in ((GPU, 0.7), (NIC, 0.4)) if rng.random() < odds},
    )
    config = make_config(rng, machine, POLICIES[number % len(POLICIES)])
    if nodes == 8 and config["topologyManagerPolicy"] in ("restricted", "best-effort"):
        # The kubelet merges up to 255 hints per resource in every combination: keep to two resources.
        machine.hugepages = [{}] * nodes
        keep = 0 if config["memoryManagerPolicy"] == "Static" else 1
        machine.devices = dict(list(machine.devices.items())[:keep])
    return machine, config


def make_distances(rng, nodes, per_socket):
    near, far = rng.choice(((11, 21), (12, 32)))
    uneven = nodes > 2 and rng.random() < 0.5  # Then the closest nodes are not the ones with neighbouring ids.
    rows = [[10] * nodes for _ in range(nodes)]
    for a in range(nodes):
        for b in range(a):
            base = near if a // per_socket == b // per_socket else far
            rows[a][b] = rows[b][a] = base + (rng.choice((0, 2, 4)) if uneven else 0)
    return rows


def make_devices(rng, resource, nodes):
    layout = pick(rng, {"even": 8, "uneven": 5, "pairs": 3 * (nodes > 1), "mixed": 2 * (nodes > 1), "unknown": 2.5})
    each = rng.choice((1, 2, 2, 4) if resource == GPU else (2, 4, 6))
    single = [(node,) for node in range(nodes)]
    pairs = [(node, node + 1) for node in range(0, nodes - 1, 2)]
    places = {
        "even": single * each,
        "uneven": [place for place in single for _ in range(rng.randint(0, each + 1))] or single[-1:] * each,
        "pairs": pairs * (each + 1),
        "mixed": single * each + rng.choice((pairs, [(), ()])),
        "unknown": [()] * (each * 2 + 2),
    }[layout]
    broken = rng.sample(range(len(places)), min(pick(rng, {0: 6, 1: 3, 2: 1}), len(places) // 4))
    kind = resource.split("/")[1]
    return [Device(f"{kind}-{i}", place, i not in broken) for i, place in enumerate(sorted(places))]


def make_config(rng, machine, policy):
    nodes = len(machine.distances)
    config = {
        "topologyManagerPolicy": policy,
        "topologyManagerScope": pick(rng, {"container": 3, "pod": 2}),
        "cpuManagerPolicy": pick(rng, {"static": 7, "none": 1}),
        "memoryManagerPolicy": pick(rng, {"Static": 1, "None": 1}),
        "evictionHard": {"memory.available": "100Mi"},
        "systemReserved": {"memory": "924Mi"},
        "maxPods": pick(rng, {110: 14, 3: 1}),
    }
    if policy != "none" and rng.random() < (0.6 if nodes > 2 else 0.1):
        config["topologyManagerPolicyOptions"] = {"prefer-closest-numa-nodes": "true"}
    if config["memoryManagerPolicy"] == "Static":
        holders = rng.choice(([0], [0], [nodes - 1], range(nodes)))
        config["reservedMemory"] = [
            {"numaNode": node, "limits": {"memory": f"{1024 // len(holders)}Mi"}} for node in holders
        ]
    if config["cpuManagerPolicy"] == "none":
        config["kubeReserved"] = {"cpu": "500m"}
        return config

    first_cores = [machine.cpu_ids(core=machine.cpus[machine.cpu_ids(numa=node)[0]]["core"]) for node in range(nodes)]
    reserved = pick(
        rng,
        {
            tuple(first_cores[0]): 4,
            (0,): 1,
            (0, 1): 1,
            tuple(first_cores[0] + first_cores[nodes // 2]): 2,
            tuple(cpu for core in first_cores for cpu in core): 1,
            None: 1,
        },
    )
    if reserved:
        config["reservedSystemCPUs"] = cpu_list(reserved)
    else:
        config["kubeReserved"] = {"cpu": rng.choice(("500m", "1500m", "3"))}
    shared_caches = len({cpu["l3"] for cpu in machine.cpus}) > nodes
    options = [
        pick(
            rng,
            {
                None: 5,
                "distribute-cpus-across-numa": 3 * (nodes > 1),
                "prefer-align-cpus-by-uncorecache": 7 if shared_caches else 2,
            },
        ),
        pick(rng, {None: 3, "full-pcpus-only": 2}),
        pick(rng, {None: 4, "strict-cpu-reservation": 1}),
    ]
    if any(options):
        config["cpuManagerPolicyOptions"] = {option: "true" for option in options if option}
    return config


def make_pod(rng, name, node_name, machine, config, empty):
    qos = pick(rng, {"Guaranteed": 16, "Burstable": 3, "BestEffort": 0.5})
    apps = ["app", "worker", "proxy"][: pick(rng, {1: 6, 2: 3, 3: 1})]
    inits = pick(
        rng,
        {
            (): 12,
            ("init",): 3,
            ("sidecar",): 2,
            ("init", "sidecar"): 1,
            ("sidecar", "init"): 1,
            ("init", "init-2"): 0.5,
        },
    )
    # Sizes are in NUMA nodes. Memory can only span unused nodes, so an empty machine gets more of the wide pods.
    nodes = len(machine.distances)
    wide = (3 if empty else 1) * (0.3 if nodes == 1 or config["topologyManagerPolicy"] == "single-numa-node" else 1)
    size = pick(rng, {0.15: 3, 0.35: 5, 0.7: 3, 1.35: 3 * wide, 2.4: 0.7 * wide * (nodes > 2)})

    def container(name, share):
        made = {
            "name": name,
            "image": "example.com/app:1",
            "resources": make_resources(rng, machine, config, qos, size * share),
        }
        if name.startswith("init"):
            made["command"] = FINISHES_AT_ONCE
        if name == "sidecar":
            made["restartPolicy"] = "Always"
        return made

    spec = {"nodeName": node_name, "containers": [container(name, 1 / (1 + i * 2)) for i, name in enumerate(apps)]}
    if inits:
        spec["initContainers"] = [container(name, 0.3 if name == "sidecar" else rng.choice((0.5, 1))) for name in inits]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "default", "name": name}, "spec": spec}


def make_resources(rng, machine, config, qos, size):
    def amount(per_node):
        return max(1, round(per_node * size * rng.uniform(0.75, 1.25)))

    nodes = len(machine.distances)
    limits = {
        resource: str(amount(len(devices) / nodes))
        for resource, devices in machine.devices.items()
        if rng.random() < (0.45 if size > 0.12 else 0.15)
    }
    if qos == "BestEffort":
        return {"limits": limits} if limits else {}

    cpus = amount(len(machine.cpus) / nodes)
    if rng.random() < (0.85 if "full-pcpus-only" in config.get("cpuManagerPolicyOptions", {}) else 0.3):
        cpus += cpus % 2
    limits["cpu"] = f"{cpus * 1000 - rng.choice((500, 750))}m" if rng.random() < 0.13 else str(cpus)
    limits["memory"] = f"{amount(machine.memory_mib[0] / 256 * rng.choice((0.1, 0.4, 0.9, 0.9, 0.9))) * 256}Mi"
    for resource, pages in machine.hugepages[0].items():
        if rng.random() < 0.3:
            limits[resource] = f"{amount(pages) * PAGE_KIB[resource] // 1024}Mi"
    if qos == "Burstable":
        return {
            "requests": {**limits, **rng.choice(({"cpu": f"{cpus * 200}m"}, {"memory": "128Mi"}))},
            "limits": limits,
        }
    return {"limits": limits} if rng.random() < 0.2 else {"requests": dict(limits), "limits": limits}
