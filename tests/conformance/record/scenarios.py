"""Seeded random clusters and workloads, one generator a suite."""

import copy
from dataclasses import dataclass, field

ZONE, HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
DRA = "resource.k8s.io/v1"
GPU, NIC, FABRIC = "gpu.nvidia.com", "nic.example.com", "fabric.example.com"
PCIE = "resource.kubernetes.io/pcieRoot"
APPS = ["web", "db", "train", "cache"]
IMAGES = {"example.com/torch:2": 900_000_000, "example.com/web:latest": 60_000_000, "example.com/llm:7": 4_000_000_000}
PRIORITIES = {"batch": -10, "low": 100, "mid": 1000, "high": 10000, "polite": 20000}


def obj(api, kind, name, namespace=None, labels=None, **body):
    meta = {"name": name} | ({"namespace": namespace} if namespace else {}) | ({"labels": labels} if labels else {})
    return {"apiVersion": api, "kind": kind, "metadata": meta, **body}


def cel(expression):
    return [{"cel": {"expression": expression}}]


# Created once and present in every snapshot.
FIXTURES = [
    obj("v1", "Namespace", "team-a", labels={"tier": "gold", "resource.kubernetes.io/admin-access": "true"}),
    obj("v1", "Namespace", "team-b", labels={"tier": "silver"}),
    obj("v1", "Namespace", "limited"),
    obj(
        "v1",
        "LimitRange",
        "defaults",
        "limited",
        spec={"limits": [{"type": "Container", "defaultRequest": {"cpu": "750m", "memory": "1536Mi"}}]},
    ),
    obj(
        "node.k8s.io/v1",
        "RuntimeClass",
        "kata",
        handler="kata",
        overhead={"podFixed": {"cpu": "250m", "memory": "160Mi"}},
        scheduling={"tolerations": [{"key": "dedicated", "operator": "Exists"}]},
    ),
    *(
        obj(
            "scheduling.k8s.io/v1",
            "PriorityClass",
            name,
            value=value,
            **({"preemptionPolicy": "Never"} if name == "polite" else {}),
        )
        for name, value in PRIORITIES.items()
    ),
    obj(
        "storage.k8s.io/v1",
        "StorageClass",
        "local",
        provisioner="kubernetes.io/no-provisioner",
        volumeBindingMode="WaitForFirstConsumer",
    ),
    obj("storage.k8s.io/v1", "StorageClass", "zonal", provisioner="disk.example.com", volumeBindingMode="Immediate"),
    obj(
        DRA,
        "DeviceClass",
        "gpu",
        spec={"selectors": cel(f'device.driver == "{GPU}" && device.attributes["{GPU}"].type == "gpu"')},
    ),
    obj(
        DRA,
        "DeviceClass",
        "mig",
        spec={"selectors": cel(f'device.driver == "{GPU}" && device.attributes["{GPU}"].type == "mig"')},
    ),
    obj(DRA, "DeviceClass", "nic", spec={"selectors": cel(f'device.driver == "{NIC}"')}),
    obj(DRA, "DeviceClass", "fabric", spec={"selectors": cel(f'device.driver == "{FABRIC}"')}),
]


@dataclass
class Scenario:
    cluster: list = field(default_factory=list)  # created as it is
    background: list = field(default_factory=list)  # scheduled before the snapshot is taken
    draft: list = field(default_factory=list)
    profile: dict | None = None


class Generator:
    def __init__(self, rng):
        self.r, self.s = rng, Scenario()

    def chance(self, p):
        return self.r.random() < p

    def pick(self, *options):
        return copy.deepcopy(self.r.choice(options))

    def some(self, options, most=2):
        return self.r.sample(list(options), self.r.randint(1, most))

    # Nodes

    def nodes(self, low, high, taints=0.0, roomy=False):
        self.names = [f"node-{i:02}" for i in range(self.r.randint(low, high))]
        self.zones = {}
        for name in self.r.sample(self.names, len(self.names)):
            labels = {HOST: name, "pool": self.pick("general", "gpu", "edge"), "generation": str(self.r.randint(3, 7))}
            if self.chance(0.92):
                labels[ZONE] = self.zones[name] = self.pick("a", "b", "c")
            room = {
                "cpu": self.pick("32", "63500m", "96") if roomy else self.pick("4", "7910m", "16", "31850m"),
                "memory": self.pick("256Gi", "395012344Ki")
                if roomy
                else self.pick("16Gi", "30012344Ki", "64G", "128Gi"),
                "pods": "110" if roomy else self.pick("4", "110", "110", "110"),
                "ephemeral-storage": self.pick("50Gi", "95551679124"),
            }
            if labels["pool"] == "gpu" and not roomy:
                room["nvidia.com/gpu"] = self.pick("1", "4", "8")
            if self.chance(0.3):
                room["hugepages-1Gi"] = self.pick("0", "4Gi")
            spec = {}
            if self.chance(taints):
                spec["taints"] = [
                    {"key": k, "effect": self.pick("NoSchedule", "NoSchedule", "PreferNoSchedule", "NoExecute")}
                    | ({"value": self.pick("ml", "infra")} if self.chance(0.7) else {})
                    for k in self.some(["dedicated", "spot", "maintenance"])
                ]
            if self.chance(taints / 4):
                spec["unschedulable"] = True
            images = [{"names": [image], "sizeBytes": size} for image, size in IMAGES.items() if self.chance(0.3)]
            self.s.cluster.append(
                obj(
                    "v1",
                    "Node",
                    name,
                    labels=labels,
                    spec=spec,
                    status={"capacity": room, "allocatable": room, "images": images},
                )
            )

    def profile(self):
        resources = [{"name": "cpu", "weight": self.pick(1, 2)}, {"name": "memory", "weight": 1}]
        if self.chance(0.6):
            resources.append({"name": "nvidia.com/gpu", "weight": self.pick(3, 5)})
        strategy = {
            "type": self.pick("MostAllocated", "MostAllocated", "LeastAllocated", "RequestedToCapacityRatio"),
            "resources": resources,
        }
        if strategy["type"] == "RequestedToCapacityRatio":
            strategy["requestedToCapacityRatio"] = {
                "shape": [
                    {"utilization": 0, "score": 0},
                    {"utilization": 70, "score": 10},
                    {"utilization": 100, "score": self.pick(3, 10)},
                ]
            }
        self.s.profile = {
            "schedulerName": "default-scheduler",
            "pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": strategy}}],
            "plugins": {"multiPoint": {"enabled": [{"name": "NodeResourcesFit", "weight": self.pick(1, 5)}]}},
        }

    # Pods

    def container(self, name, small=False):
        made = {"name": name, "image": self.pick(*IMAGES, "example.com/web", "example.com/other:1")}
        wants = {
            "cpu": self.pick("100m", "250m", "1") if small else self.pick("100m", "0.5", "1", "2", "3500m", "8", 2),
            "memory": self.pick("128Mi", "1Gi") if small else self.pick("128Mi", "1.5Gi", "4G", "8Gi", "2e9", "24Gi"),
        }
        if self.chance(0.15):
            del wants[self.pick("cpu", "memory")]
        resources = {self.pick("requests", "requests", "limits"): wants}
        if not small:
            for resource, p, amounts in [
                ("nvidia.com/gpu", 0.2, (1, 2, "4")),
                ("hugepages-1Gi", 0.06, ("1Gi", "3Gi")),
                ("ephemeral-storage", 0.1, ("10Gi", "40Gi")),
            ]:
                if self.chance(p):
                    resources.setdefault("limits", {})[resource] = self.pick(*amounts)
        return made | ({"resources": resources} if self.chance(0.9) else {})

    def pod(self, name, small=False, namespaces=("default", "default", "team-a", "team-b")):
        spec = {"terminationGracePeriodSeconds": 0, "containers": [self.container("main", small)]}
        return obj(
            "v1", "Pod", name, self.pick(*namespaces), {"app": self.pick(*APPS), "rev": self.pick("1", "2")}, spec=spec
        )

    def complicate_resources(self, pod):
        spec = pod["spec"]
        if self.chance(0.25):
            spec["containers"].append(self.container("second", small=True))
        if self.chance(0.3):
            spec["initContainers"] = [
                self.container(f"init-{i}", self.chance(0.5))
                | ({"restartPolicy": "Always"} if self.chance(0.4) else {})
                for i in range(self.r.randint(1, 3))
            ]
        elif self.chance(0.1) and pod["metadata"]["namespace"] != "limited":
            spec["containers"] = [{"name": "main", "image": "example.com/other:1"}]
            spec["resources"] = {"requests": {"cpu": self.pick("1", "6"), "memory": self.pick("2Gi", "20Gi")}}
        if self.chance(0.12):
            spec["runtimeClassName"] = "kata"
        if self.chance(0.2):
            port = {"containerPort": self.pick(80, 443), "protocol": self.pick("TCP", "TCP", "UDP")}
            if self.chance(0.3):
                spec["hostNetwork"] = True
            else:
                port |= {"hostPort": port["containerPort"]} | (
                    {"hostIP": self.pick("127.0.0.1", "127.0.0.2")} if self.chance(0.3) else {}
                )
            spec["containers"][0]["ports"] = [port]

    def node_term(self):
        if self.chance(0.12):
            return {
                "matchFields": [
                    {"key": "metadata.name", "operator": self.pick("In", "NotIn"), "values": [self.pick(*self.names)]}
                ]
            }
        return {
            "matchExpressions": self.some(
                [
                    {"key": ZONE, "operator": self.pick("In", "NotIn"), "values": self.some("abc")},
                    {
                        "key": "pool",
                        "operator": self.pick("In", "NotIn"),
                        "values": self.some(["general", "gpu", "edge"]),
                    },
                    {"key": "generation", "operator": self.pick("Gt", "Lt"), "values": [self.pick("4", "5", "6")]},
                    {"key": ZONE, "operator": self.pick("Exists", "Exists", "DoesNotExist")},
                ]
            )
        }

    def steer(self, pod, p=1.0):
        spec, affinity = pod["spec"], {}
        if self.chance(0.2 * p):
            spec["nodeSelector"] = self.pick({"pool": "gpu"}, {"pool": "general"}, {ZONE: "a"})
        if self.chance(0.35 * p):
            affinity["requiredDuringSchedulingIgnoredDuringExecution"] = {
                "nodeSelectorTerms": [self.node_term() for _ in range(self.r.randint(1, 2))]
            }
        if self.chance(0.35 * p):
            affinity["preferredDuringSchedulingIgnoredDuringExecution"] = [
                {"weight": self.r.randint(1, 100), "preference": self.node_term()} for _ in range(self.r.randint(1, 3))
            ]
        if affinity:
            spec.setdefault("affinity", {})["nodeAffinity"] = affinity
        if self.chance(0.5 * p):
            spec["tolerations"] = self.some(
                [
                    {"key": "dedicated", "value": self.pick("ml", "infra")},
                    {"key": "spot", "operator": "Exists"},
                    {"operator": "Exists", "effect": self.pick("NoSchedule", "PreferNoSchedule", "NoExecute")},
                    {"operator": "Exists"},
                    {"key": "maintenance", "operator": "Equal", "effect": "NoSchedule"},
                    {"key": "node.kubernetes.io/unschedulable", "operator": "Exists", "effect": "NoSchedule"},
                ]
            )

    def app_selector(self, pod):
        own = {"matchLabels": {"app": pod["metadata"]["labels"]["app"]}}
        return self.pick(
            own,
            own,
            {"matchLabels": {"app": self.pick(*APPS)}},
            {},
            {"matchExpressions": [{"key": "app", "operator": self.pick("In", "NotIn"), "values": self.some(APPS)}]},
        )

    def pod_term(self, pod):
        term = {"labelSelector": self.app_selector(pod), "topologyKey": self.pick(HOST, HOST, ZONE)}
        if self.chance(0.35):
            term |= self.pick(
                {"namespaces": ["team-a", "default"]},
                {"namespaceSelector": {}},
                {"namespaceSelector": {"matchLabels": {"tier": "gold"}}},
            )
        if self.chance(0.15):
            term[self.pick("matchLabelKeys", "mismatchLabelKeys")] = ["rev"]
        return term

    def relate(self, pod, p=1.0):
        for kind in ("podAffinity", "podAntiAffinity"):
            rules = {}
            if self.chance(0.22 * p):
                rules["requiredDuringSchedulingIgnoredDuringExecution"] = [
                    self.pod_term(pod) for _ in range(self.pick(1, 1, 2))
                ]
            if self.chance(0.25 * p):
                rules["preferredDuringSchedulingIgnoredDuringExecution"] = [
                    {"weight": self.r.randint(1, 100), "podAffinityTerm": self.pod_term(pod)}
                    for _ in range(self.pick(1, 2))
                ]
            if rules:
                pod["spec"].setdefault("affinity", {})[kind] = rules
        if self.chance(0.45 * p):
            pod["spec"]["topologySpreadConstraints"] = [self.spread(pod, key) for key in self.some([HOST, ZONE])]

    def spread(self, pod, key):
        rule = {
            "maxSkew": self.pick(1, 1, 2),
            "topologyKey": key,
            "labelSelector": self.app_selector(pod),
            "whenUnsatisfiable": self.pick("DoNotSchedule", "ScheduleAnyway"),
        }
        if rule["whenUnsatisfiable"] == "DoNotSchedule" and self.chance(0.2):
            rule["minDomains"] = self.pick(2, 4)
        for name, value in [
            ("nodeAffinityPolicy", "Ignore"),
            ("nodeTaintsPolicy", "Honor"),
            ("matchLabelKeys", ["rev"]),
        ]:
            if self.chance(0.15):
                rule[name] = value
        return rule

    def workload(self, pod):
        """The pod as the template of a controller."""
        meta, kind = pod["metadata"], self.pick("Deployment", "StatefulSet")
        labels = meta["labels"] | {"owner": meta["name"]}
        return obj(
            "apps/v1",
            kind,
            meta["name"],
            meta["namespace"],
            spec={
                "replicas": self.r.randint(2, 5),
                "selector": {"matchLabels": {"owner": meta["name"]}},
                "template": {"metadata": {"labels": labels}, "spec": pod["spec"]},
            },
        )

    def finished_pods(self):
        for i in range(self.r.randint(0, 2)):
            pod = self.pod(f"done-{i}")
            pod["spec"]["nodeName"] = self.pick(*self.names)
            self.s.cluster.append(pod | {"status": {"phase": self.pick("Succeeded", "Failed")}})

    def fill(self, make, background, draft):
        for prefix, target, count in [("old", self.s.background, background), ("new", self.s.draft, draft)]:
            for i in range(self.r.randint(*count)):
                target.extend(make(f"{prefix}-{i:02}"))

    # Devices

    def slice(self, driver, pool, devices, where, generation=2, **more):
        self.s.cluster.append(
            obj(
                DRA,
                "ResourceSlice",
                f"{pool}-{driver}-{generation}",
                spec={
                    "driver": driver,
                    "pool": {"name": pool, "generation": generation, "resourceSliceCount": 1},
                    "devices": devices,
                    **where,
                    **more,
                },
            )
        )

    def gpus(self, node, advanced):
        product, memory = self.pick(("NVIDIA A100", 40), ("NVIDIA H100", 80), ("NVIDIA L4", 24))
        count, driver = self.pick(2, 4, 4, 6), self.pick("550.54.15", "570.86.10")
        mode = self.pick("whole", "mig", "mig", "shared") if advanced else "whole"
        devices, counters = [], []
        for i in range(2 if mode == "mig" else count):
            common = {
                "productName": {"string": product},
                "driverVersion": {"version": driver},
                "numaNode": {"int": i * 2 // count},
                PCIE: {"string": f"pci0000:{i // 2:02}"},
                "parentUUID": {"string": f"{node}-{i}"},
            }
            gpu = {
                "name": f"gpu-{i}",
                "attributes": common | {"type": {"string": "gpu"}, "index": {"int": i}},
                "capacity": {"memory": {"value": f"{memory}Gi"}},
            }
            if mode == "shared":
                gpu["allowMultipleAllocations"] = True
                if self.chance(0.6):
                    gpu["capacity"]["memory"]["requestPolicy"] = {"default": "4Gi"} | self.pick(
                        {"validRange": {"min": "4Gi", "step": "4Gi"}}, {"validValues": ["4Gi", "8Gi", "24Gi"]}
                    )
            if advanced and self.chance(0.15):
                gpu["taints"] = [
                    {
                        "key": "example.com/health",
                        "value": self.pick("xid", "hot"),
                        "effect": self.pick("NoSchedule", "NoExecute"),
                    }
                ]
            devices.append(gpu)
            if mode == "mig":

                def uses(start, size, i=i):
                    return [
                        {
                            "counterSet": f"gpu-{i}",
                            "counters": {f"slice-{k}": {"value": "1"} for k in range(start, start + size)},
                        }
                    ]

                gpu["consumesCounters"] = uses(0, 4)
                counters.append({"name": f"gpu-{i}", "counters": uses(0, 4)[0]["counters"]})
                devices += [
                    {
                        "name": f"gpu-{i}-mig-{size}g-{start}",
                        "consumesCounters": uses(start, size),
                        "attributes": common | {"type": {"string": "mig"}, "profile": {"string": f"{size}g"}},
                        "capacity": {"memory": {"value": f"{memory * size // 4}Gi"}},
                    }
                    for size in (1, 2)
                    for start in range(0, 4, size)
                ]
        if self.chance(0.3):
            self.r.shuffle(devices)
        self.slice(GPU, node, devices, {"nodeName": node}, **({"sharedCounters": counters} if counters else {}))
        if self.chance(0.2):  # a stale generation that the driver has not removed yet
            self.slice(
                GPU,
                node,
                [
                    {
                        "name": "gpu-stale",
                        "attributes": common | {"type": {"string": "gpu"}, "index": {"int": 9}},
                        "capacity": {"memory": {"value": "141Gi"}},
                    }
                ],
                {"nodeName": node},
                generation=1,
            )

    def devices(self, advanced):
        for node in self.names:
            if self.chance(0.85):
                self.gpus(node, advanced)
            if self.chance(0.75):
                shared = advanced and self.chance(0.6)
                self.slice(
                    NIC,
                    node,
                    [
                        {
                            "name": f"nic-{i}",
                            "attributes": {"rdma": {"bool": self.chance(0.7)}}
                            | ({PCIE: {"string": f"pci0000:{self.r.randint(0, 2):02}"}} if self.chance(0.9) else {}),
                            "capacity": {"bandwidth": {"value": self.pick("100G", "400G")}},
                        }
                        | ({"allowMultipleAllocations": True} if shared else {})
                        for i in range(self.r.randint(1, 4))
                    ],
                    {"nodeName": node},
                )
        where = self.pick(
            {"allNodes": True},
            {
                "nodeSelector": {
                    "nodeSelectorTerms": [
                        {"matchExpressions": [{"key": ZONE, "operator": "In", "values": self.some("abc")}]}
                    ]
                }
            },
        )
        self.slice(FABRIC, "rack", [{"name": f"channel-{i}"} for i in range(self.r.randint(1, 3))], where)

    def gpu_request(self, advanced):
        attribute = f'device.attributes["{GPU}"]'
        if advanced and self.chance(0.4):
            return {"deviceClassName": "mig", "count": self.pick(1, 1, 2, 3)} | (
                {"selectors": cel(f'{attribute}.profile == "{self.pick("1g", "2g")}"')} if self.chance(0.8) else {}
            )
        request = {"deviceClassName": "gpu"} | self.pick(
            {}, {}, {"count": 2}, {"count": 2}, {"count": 4}, {"allocationMode": "All"}
        )
        if self.chance(0.5):
            request["selectors"] = cel(
                self.pick(
                    f'device.capacity["{GPU}"].memory.compareTo(quantity("{self.pick(30, 40, 80, 100)}Gi")) >= 0',
                    f'{attribute}.productName.lowerAscii().matches("^.*{self.pick("a100", "h100", "(l4|a100)")}$")',
                    f'{attribute}.driverVersion.isGreaterThan(semver("560.0.0"))',
                    f"{attribute}.numaNode == {self.pick(0, 1)}",
                    f"cel.bind(g, {attribute}, g.index % 2 == 1 || g.index in [0, 4])",
                )
            )
        if advanced and "allocationMode" not in request and self.chance(0.35):
            request["capacity"] = {"requests": {"memory": self.pick("3Gi", "10Gi", "20Gi", "30Gi")}}
        if advanced and self.chance(0.25):
            request["tolerations"] = [
                {"key": "example.com/health"}
                | self.pick({"operator": "Exists"}, {"value": "hot"}, {"operator": "Exists", "effect": "NoSchedule"})
            ]
        return request

    def claim_spec(self, advanced, namespace):
        shape, constraints = self.pick("gpu", "gpu", "gpu", "pair", "pair", "fallback", "two", "fabric"), []
        requests = [{"name": "gpu", "exactly": self.gpu_request(advanced)}]
        if shape == "pair":
            nic = {"deviceClassName": "nic"} | (
                {"selectors": cel(f'device.attributes["{NIC}"].rdma')} if self.chance(0.4) else {}
            )
            if advanced and self.chance(0.6):
                nic["capacity"] = {"requests": {"bandwidth": self.pick("40G", "150G")}}
            requests.append({"name": "nic", "exactly": nic})
            if self.chance(0.75):
                constraints.append({"matchAttribute": PCIE})
        elif shape == "fallback":
            requests = [
                {
                    "name": "gpu",
                    "firstAvailable": [
                        {"name": f"choice-{i}"} | self.gpu_request(advanced) for i in range(self.r.randint(2, 3))
                    ],
                }
            ]
        elif shape == "two":
            requests.append({"name": "other", "exactly": self.gpu_request(advanced)})
            single = all(r["exactly"].get("count", 1) == 1 and "allocationMode" not in r["exactly"] for r in requests)
            if advanced and single and self.chance(0.6):
                constraints.append({"distinctAttribute": f"{GPU}/parentUUID"})
        elif shape == "fabric":
            requests = [{"name": "link", "exactly": {"deviceClassName": "fabric" if self.chance(0.9) else "absent"}}]
        if shape != "fabric" and not constraints and self.chance(0.3):
            constraints.append({"matchAttribute": f"{GPU}/{self.pick('numaNode', 'parentUUID')}", "requests": ["gpu"]})
        if shape == "gpu" and not advanced and namespace == "team-a" and self.chance(0.3):
            requests[0]["exactly"]["adminAccess"] = True
        return {"devices": {"requests": requests} | ({"constraints": constraints} if constraints else {})}

    def device_suite(self, advanced):
        self.nodes(3, 6, taints=0.1, roomy=True)
        self.devices(advanced)
        shareable = []

        def make(name):
            pod, made = self.pod(name, small=True, namespaces=("default", "default", "team-a")), []
            namespace, uses = pod["metadata"]["namespace"], []
            self.steer(pod, 0.25)
            for i in range(self.pick(1, 1, 1, 2)):
                mine = [n for ns, n in shareable if ns == namespace and n[:3] == name[:3] and i == 0]
                spec, claim = self.claim_spec(advanced, namespace), f"{name}-{i}"
                if mine and self.chance(0.25):
                    uses.append({"name": f"c{i}", "resourceClaimName": self.pick(*mine)})
                elif self.chance(0.5):
                    made.append(obj(DRA, "ResourceClaimTemplate", claim, namespace, spec={"spec": spec}))
                    uses.append({"name": f"c{i}", "resourceClaimTemplateName": claim})
                else:
                    made.append(obj(DRA, "ResourceClaim", claim, namespace, spec=spec))
                    uses.append({"name": f"c{i}", "resourceClaimName": claim})
                    shareable.append((namespace, claim))
            pod["spec"]["resourceClaims"] = uses
            pod["spec"]["containers"][0].setdefault("resources", {})["claims"] = [{"name": u["name"]} for u in uses]
            return [*made, pod]

        self.fill(make, (1, 4), (5, 9))

    # Suites

    def resources(self):
        self.nodes(3, 9, taints=0.35)
        self.finished_pods()
        if self.chance(0.35):
            self.profile()

        def make(name):
            pod = self.pod(name, namespaces=("default", "default", "team-a", "limited"))
            self.complicate_resources(pod)
            self.steer(pod)
            if name.startswith("new") and self.chance(0.03):
                pod["spec"]["schedulingGates"] = [{"name": "example.com/quota"}]
            return [pod]

        self.fill(make, (2, 8), (6, 12))

    def affinity(self):
        self.nodes(4, 10, taints=0.15, roomy=True)
        self.finished_pods()
        if self.chance(0.4):
            app = self.pick(*APPS)
            self.s.cluster.append(
                obj("v1", "Service", app, "default", spec={"clusterIP": "None", "selector": {"app": app}})
            )

        def make(name):
            pod = self.pod(name, small=True)
            self.steer(pod, 0.4)
            self.relate(pod, 0.6 if name.startswith("old") else 1.0)
            return [self.workload(pod) if name.startswith("new") and self.chance(0.25) else pod]

        self.fill(make, (5, 12), (5, 8))

    def preemption(self):
        self.nodes(3, 6, taints=0.1)
        for app in self.some(APPS):
            self.s.cluster.append(
                obj(
                    "policy/v1",
                    "PodDisruptionBudget",
                    app,
                    "default",
                    spec={"minAvailable": 1, "selector": {"matchLabels": {"app": app}}},
                    status={
                        "disruptionsAllowed": self.pick(0, 1),
                        "currentHealthy": 2,
                        "desiredHealthy": 1,
                        "expectedPods": 2,
                    },
                )
            )

        def make(name):
            pod, old = self.pod(name, namespaces=("default",)), name.startswith("old")
            wants = {
                "cpu": self.pick("1", "2", "3", "6") if old else self.pick("3", "6", "7", "14"),
                "memory": self.pick("1Gi", "6Gi", "12Gi"),
            }
            pod["spec"]["containers"][0]["resources"] = {"requests": wants} | (
                {"limits": {"nvidia.com/gpu": 1}} if self.chance(0.2) else {}
            )
            pod["spec"]["priorityClassName"] = (
                self.pick("batch", "low", "low", "mid") if old else self.pick("low", "mid", "high", "high", "polite")
            )
            self.steer(pod, 0.2)
            self.relate(pod, 0.15)
            return [pod]

        self.fill(make, (14, 22), (3, 5))
        for pods in (self.s.background, self.s.draft):
            pods.sort(key=lambda pod: -PRIORITIES[pod["spec"]["priorityClassName"]])

    def volumes(self):
        self.nodes(3, 6, roomy=True)

        def pinned(key, value):
            return {
                "required": {
                    "nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]
                }
            }

        for i, node in enumerate(self.names):
            self.s.cluster.append(
                obj(
                    "storage.k8s.io/v1",
                    "CSINode",
                    node,
                    spec={
                        "drivers": [
                            {"name": "disk.example.com", "nodeID": node, "allocatable": {"count": self.pick(1, 2, 16)}}
                        ]
                    },
                )
            )
            for k in range(self.r.randint(0, 2)):
                self.s.cluster.append(
                    obj(
                        "v1",
                        "PersistentVolume",
                        f"local-{node}-{k}",
                        spec={
                            "storageClassName": "local",
                            "capacity": {"storage": f"{self.pick(10, 100) + i * 2 + k}Gi"},
                            "accessModes": ["ReadWriteOnce"],
                            "local": {"path": "/mnt/disk"},
                            "nodeAffinity": pinned(HOST, node),
                        },
                    )
                )
        disks = []
        for i in range(6):
            modes, name = [self.pick("ReadWriteOnce", "ReadWriteOnce", "ReadWriteOncePod")], f"disk-{i}"
            claim = {"storageClassName": "zonal", "accessModes": modes, "resources": {"requests": {"storage": "10Gi"}}}
            if self.chance(0.9):
                claim["volumeName"] = name
                self.s.cluster.append(
                    obj(
                        "v1",
                        "PersistentVolume",
                        name,
                        spec={
                            "storageClassName": "zonal",
                            "capacity": {"storage": "10Gi"},
                            "accessModes": modes,
                            "claimRef": {"namespace": "default", "name": name},
                            "csi": {"driver": "disk.example.com", "volumeHandle": name},
                            "nodeAffinity": pinned(ZONE, self.pick(*self.zones.values(), "a")),
                        },
                    )
                )
            self.s.cluster.append(obj("v1", "PersistentVolumeClaim", name, "default", spec=claim))
            disks.append(name)

        def make(name):
            pod, made = self.pod(name, small=True, namespaces=("default",)), []
            claim = self.pick(*disks, *disks, "absent")
            if self.chance(0.35):
                claim = name
                made.append(
                    obj(
                        "v1",
                        "PersistentVolumeClaim",
                        name,
                        "default",
                        spec={
                            "storageClassName": "local",
                            "accessModes": ["ReadWriteOnce"],
                            "resources": {"requests": {"storage": self.pick("5Gi", "50Gi")}},
                        },
                    )
                )
            pod["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
            self.steer(pod, 0.2)
            return [*made, pod]

        self.fill(make, (1, 3), (4, 6))

    def dra(self):
        self.device_suite(advanced=False)

    def dra_advanced(self):
        self.device_suite(advanced=True)
