"""Record what the real kube-scheduler does with each generation of resource.k8s.io.

Install each release as docs/fidelity.md describes, and name the folders that hold the binaries in
KUBE_BIN_1_30 ... KUBE_BIN_1_34. Then:

    python record_versions.py          # writes ../cases/versions.jsonl.gz
    python record_versions.py dumps    # writes ../../data/kubectl-dumps/

A case holds a `snapshot` (the cluster as the API server returned it), a `draft` (submitted in order) and,
under `expect`, the fate of each drafted pod. A device is [request, driver, pool, device]. v1alpha2 has neither
request names nor pools: there the request is "" and the pool is the node named in the resource handle.
`messages` and `allocations` (each claim's status.allocation) are for reading only.

The other recorders take the table of releases, the object builders and the scheduler harness from here.
"""

import contextlib
import copy
import gzip
import json
import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support.controlplane import ApiError, ControlPlane

CASES = Path(__file__).resolve().parents[1] / "cases"
DUMPS = Path(__file__).resolve().parents[2] / "data" / "kubectl-dumps"
GROUP = "resource.k8s.io"
HOSTNAME = "kubernetes.io/hostname"
GPU, NIC = "gpu.example.com", "nic.example.com"
ADMIN_NAMESPACE = "device-admin"  # labelled so that its claims may ask for admin access
SETTLE_SECONDS = 0.2  # lets the scheduler's watches catch up before a pod arrives


def present(**fields):
    return {key: value for key, value in fields.items() if value is not None}


def selectors(*expressions):
    return [{"cel": {"expression": expression}} for expression in expressions]


def on_nodes(*names):
    return {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": list(names)}]}]}


def version(text):
    return {"version": text}


def typed(value):
    """An attribute value in its API form; a dict is taken to be in that form already."""
    return value if isinstance(value, dict) else {{bool: "bool", int: "int", str: "string"}[type(value)]: value}


def node(name, **labels):
    size = {"cpu": "16", "memory": "64Gi", "pods": "110"}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {HOSTNAME: name, **labels}},
        "status": {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]},
    }


@dataclass(frozen=True)
class Release:
    """A Kubernetes release, and builders for the objects of one of its API versions."""

    name: str
    api: str
    gates: tuple = ()
    also_serves: tuple = ()

    @property
    def feature_gates(self):
        return ",".join(f"{gate}=true" for gate in ("DynamicResourceAllocation", *self.gates))

    @contextlib.contextmanager
    def control_plane(self, scheduler=False):
        served = ",".join(f"{GROUP}/{api}=true" for api in (self.api, *self.also_serves))
        bin_dir = os.environ["KUBE_BIN_" + self.name.replace(".", "_")]
        with ControlPlane(f"--runtime-config={served}", bin_dir=bin_dir, feature_gates=self.feature_gates) as plane:
            labels = {f"resource.{domain}/admin-access": "true" for domain in ("k8s.io", "kubernetes.io")}
            plane.create(
                {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": ADMIN_NAMESPACE, "labels": labels}}
            )
            if scheduler:
                plane.spawn(
                    "kube-scheduler", f"--kubeconfig={plane.kubeconfig}", "--secure-port=0", "--leader-elect=false"
                )
            yield plane

    def object(self, kind, name, namespace=None, **fields):
        return {
            "apiVersion": f"{GROUP}/{self.api}",
            "kind": kind,
            "metadata": present(name=name, namespace=namespace),
            **present(**fields),
        }

    def pod(self, name, *claims, on=None, namespace="default", source="resourceClaimName", **spec):
        entries = [
            {"name": claim, **({"source": {source: claim}} if self.api == "v1alpha2" else {source: claim})}
            for claim in claims
        ]
        container = {"name": "main", "image": "app:1", "resources": {"claims": [{"name": claim} for claim in claims]}}
        return {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": name, "namespace": namespace},
            "spec": {
                "containers": [container],
                "resourceClaims": entries,
                **present(nodeSelector=on and {HOSTNAME: on}),
                **spec,
            },
        }

    def device(self, name, attributes=None, capacity=None, **fields):
        body = present(
            attributes=attributes and {key: typed(value) for key, value in attributes.items()},
            capacity=capacity
            and {
                key: value if self.api == "v1alpha3" or isinstance(value, dict) else {"value": value}
                for key, value in capacity.items()
            },
            **fields,
        )
        return {"name": name, **({"basic": body} if self.api in ("v1alpha3", "v1beta1") else body)}

    def slice(self, pool, driver, *devices, **spec):
        """The only slice of a pool, by default local to the node that the pool is named after."""
        local = {} if spec.keys() & {"allNodes", "nodeSelector", "perDeviceNodeSelection"} else {"nodeName": pool}
        return self.object(
            "ResourceSlice",
            f"{pool}-{driver}",
            spec={
                "driver": driver,
                "pool": {"name": pool, "generation": 1, "resourceSliceCount": 1},
                "devices": list(devices),
                **local,
                **spec,
            },
        )

    def device_class(self, name, *expressions, **spec):
        return self.object(
            "DeviceClass", name, spec={"selectors": selectors(*expressions or [f'device.driver == "{name}"']), **spec}
        )

    def request(self, name, *expressions, of=GPU, **fields):
        body = present(deviceClassName=of, selectors=selectors(*expressions) or None, **fields)
        return {"name": name, **(body if self.api in ("v1alpha3", "v1beta1") else {"exactly": body})}

    def claim(self, name, *requests, namespace="default", **devices):
        return self.object("ResourceClaim", name, namespace, spec={"devices": {"requests": list(requests), **devices}})

    def allocated(self, name, pool, *devices, driver=GPU, user=None):
        """A claim that holds devices on the node that their pool is named after."""
        results = [{"request": "r", "driver": driver, "pool": pool, "device": device} for device in devices]
        status = present(
            allocation={"devices": {"results": results}, "nodeSelector": on_nodes(pool)}, reservedFor=reserved_for(user)
        )
        return {**self.claim(name, self.request("r", of=driver, count=len(devices))), "status": status}


def reserved_for(pod_name):
    """The harness adds the pod's uid once the API server has given it one."""
    return pod_name and [{"resource": "pods", "name": pod_name}]


def alternative(name, *expressions, of=GPU, **fields):
    return present(name=name, deviceClassName=of, selectors=selectors(*expressions) or None, **fields)


V1ALPHA2 = Release("1.30", "v1alpha2")
V1ALPHA3 = Release("1.31", "v1alpha3")
V1BETA1 = Release("1.32", "v1beta1", ("DRAAdminAccess",))
V1BETA2 = Release(
    "1.33",
    "v1beta2",
    ("DRAAdminAccess", "DRAPrioritizedList", "DRAPartitionableDevices", "DRADeviceTaints"),
    ("v1beta1", "v1alpha3"),
)
V1 = Release(
    "1.34", "v1", (*V1BETA2.gates, "DRAConsumableCapacity", "DRAExtendedResource"), ("v1beta2", "v1beta1", "v1alpha3")
)
RELEASES = (V1ALPHA2, V1ALPHA3, V1BETA1, V1BETA2, V1)


# Builders for v1alpha2, whose structured parameters share nothing with the later versions.


def instance(name, **attributes):
    return present(name=name, attributes=[{"name": key, **typed(value)} for key, value in attributes.items()] or None)


def named_slice(node_name, driver, *instances):
    return V1ALPHA2.object(
        "ResourceSlice",
        f"{node_name}-{driver}",
        nodeName=node_name,
        driverName=driver,
        namedResources={"instances": [instance(i) if isinstance(i, str) else i for i in instances]},
    )


def parameters_ref(kind, name, **fields):
    return {"apiGroup": GROUP, "kind": kind, "name": name, **fields}


def resource_class(driver, parameters=None, **fields):
    """A structured class named after its driver, followed by its ResourceClassParameters if any are given."""
    if parameters is None:
        return [V1ALPHA2.object("ResourceClass", driver, driverName=driver, structuredParameters=True, **fields)]
    reference = parameters_ref("ResourceClassParameters", driver, namespace="default")
    return [
        *resource_class(driver, **{"parametersRef": reference, **fields}),
        V1ALPHA2.object("ResourceClassParameters", driver, "default", **parameters),
    ]


def filters(selector, driver=GPU):
    return {"filters": [{"driverName": driver, "namedResources": {"selector": selector}}]}


def wants(*expressions, driver=GPU):
    return {
        "driverName": driver,
        "requests": [{"namedResources": {"selector": expression}} for expression in expressions],
    }


def named_claim(name, of=GPU, **spec):
    return V1ALPHA2.object("ResourceClaim", name, "default", spec={"resourceClassName": of, **spec})


def claim_with_parameters(name, *driver_requests, of=GPU, **fields):
    return [
        V1ALPHA2.object(
            "ResourceClaimParameters", name, "default", driverRequests=list(driver_requests) or None, **fields
        ),
        named_claim(name, of, parametersRef=parameters_ref("ResourceClaimParameters", name)),
    ]


def named_draft(*driver_requests, of=GPU, on=None):
    return [*claim_with_parameters("c", *driver_requests, of=of), V1ALPHA2.pod("p", "c", on=on)]


def handle(driver, node_name, *instances):
    results = [{"namedResources": {"name": name}} for name in instances]
    return {"driverName": driver, "structuredData": {"nodeName": node_name, "results": results}}


def holding(name, *handles, driver=GPU, user=None, shareable=False):
    """A v1alpha2 claim that is allocated already."""
    hosts = [h["structuredData"]["nodeName"] for h in handles if "structuredData" in h][:1]
    available = (
        {"nodeSelectorTerms": [{"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": hosts}]}]}
        if hosts
        else None
    )
    allocation = present(resourceHandles=list(handles), availableOnNodes=available, shareable=shareable or None)
    return {
        **named_claim(name),
        "status": present(driverName=driver, allocation=allocation, reservedFor=reserved_for(user)),
    }


# The harness.


@dataclass
class Scenario:
    name: str
    release: Release
    cluster: list
    draft: list
    burst: bool = False  # submit every pod at once, so that one allocation is in flight when the next is tried


def write_corpus(path, records):
    names = [record["name"] for record in records]
    assert len(names) == len(set(names)), sorted({name for name in names if names.count(name) > 1})
    lines = "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    path.write_bytes(gzip.compress(lines.encode(), mtime=0))
    print(f"{path.name}: {len(records)} cases")


def stored(plane, obj):
    found = plane.get(obj)
    found["metadata"].pop("managedFields", None)
    return found


def create(plane, obj):
    obj = copy.deepcopy(obj)
    for consumer in obj.get("status", {}).get("reservedFor", []):
        consumer["uid"] = plane.request("GET", f"/api/v1/namespaces/default/pods/{consumer['name']}")["metadata"]["uid"]
    return plane.create(obj)


def await_verdict(plane, pod):
    """The pod and its PodScheduled condition, once the scheduler has written one."""
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        found = plane.get(pod)
        for condition in found["status"].get("conditions", []):
            if condition["type"] == "PodScheduled":
                return found, condition
        time.sleep(0.03)
    raise TimeoutError(f"no verdict on pod {pod['metadata']['name']}")


def devices_of(allocation):
    for result in allocation.get("devices", {}).get("results", []):
        yield [result["request"], result["driver"], result["pool"], result["device"]]
    for entry in allocation.get("resourceHandles", []):
        data = entry.get("structuredData", {})
        for result in data.get("results") or []:
            yield ["", entry["driverName"], data["nodeName"], result["namedResources"]["name"]]


def observe(plane, release, pod):
    """One entry of expect.pods, the scheduler's message, and the allocations of the pod's claims."""
    found, condition = await_verdict(plane, pod)
    namespace, message, allocations = pod["metadata"]["namespace"], condition.get("message", ""), {}
    if condition["status"] == "True":
        status = "scheduled"
        for entry in pod["spec"]["resourceClaims"]:
            name = entry.get("source", entry)["resourceClaimName"]
            allocations[name] = plane.get(release.object("ResourceClaim", name, namespace))["status"]["allocation"]
    else:
        # 1.30 calls a pod Unschedulable after a CEL runtime error; only the message tells the two apart.
        status = "error" if condition["reason"] == "SchedulerError" or "CEL expression" in message else "unschedulable"
    devices = sorted(device for allocation in allocations.values() for device in devices_of(allocation))
    verdict = {
        "namespace": namespace,
        "name": pod["metadata"]["name"],
        "status": status,
        "node": found["spec"].get("nodeName"),
        "devices": devices,
    }
    return verdict, message, allocations


def play(plane, scenario):
    """Build the cluster, submit the draft, note the outcome and leave nothing behind."""
    pods = [obj for obj in scenario.draft if obj["kind"] == "Pod"]
    try:
        for obj in scenario.cluster:
            create(plane, obj)
        snapshot = [stored(plane, obj) for obj in scenario.cluster]
        for obj in scenario.draft:
            if obj not in pods:
                create(plane, obj)
        seen = []
        for batch in [pods] if scenario.burst else [[pod] for pod in pods]:
            time.sleep(SETTLE_SECONDS)
            for pod in batch:
                create(plane, pod)
            seen += [observe(plane, scenario.release, pod) for pod in batch]
    finally:
        for obj in reversed(scenario.cluster + scenario.draft):
            plane.delete(obj)
    return {
        "snapshot": snapshot,
        "draft": scenario.draft,
        "expect": {"pods": [verdict for verdict, _, _ in seen]},
        "messages": [message for _, message, _ in seen if message],
        "allocations": {name: allocation for _, _, found in seen for name, allocation in found.items()},
    }


def record(suite, scenarios, path, repeats=3):
    """Write the scenarios that the API server accepts and that end the same way every time; name the others."""
    scenarios, records = list(scenarios), []
    for release in dict.fromkeys(scenario.release for scenario in scenarios):
        with release.control_plane(scheduler=True) as plane:
            binary = f"kube-scheduler {plane.request('GET', '/version')['gitVersion']}"
            for scenario in (s for s in scenarios if s.release == release):
                try:
                    runs = [play(plane, scenario) for _ in range(repeats)]
                except (ApiError, TimeoutError) as error:
                    print(f"left out {scenario.name}: {error}", file=sys.stderr)
                    continue
                if any(run["expect"] != runs[0]["expect"] for run in runs):
                    print(f"left out {scenario.name}: the outcome varies", file=sys.stderr)
                    continue
                records.append(
                    {
                        "name": f"{suite}/{scenario.name}",
                        "recorded_with": binary,
                        "kube_version": release.name,
                        "feature_gates": release.feature_gates,
                        **runs[-1],
                    }
                )
    write_corpus(path, records)


# The cases.

NODES = [node("n1"), node("n2")]


def named_resources_cases():
    def case(name, cluster, draft, **options):
        return Scenario(f"v1alpha2-{name}", V1ALPHA2, cluster, draft, **options)

    pod, one, two = V1ALPHA2.pod, wants("true"), wants("true", "true")
    bare = [*NODES, *resource_class(GPU)]
    single = [*bare, named_slice("n2", GPU, instance("g0", size=1))]
    grid = [
        *bare,
        *resource_class(NIC),
        named_slice("n1", GPU, "a", "b"),
        named_slice("n1", NIC, "a", "b"),
        named_slice("n2", GPU, "x", "y"),
        named_slice("n2", NIC, "x", "y"),
    ]

    # Which instances exist, and which are taken.
    yield case("no-slices", bare, named_draft(one))
    yield case("one-instance", single, named_draft(wants('attributes.int["size"] == 1')))
    yield case("two-instances", [*bare, named_slice("n1", GPU, "b", "a")], named_draft(two))
    yield case(
        "two-nodes-are-not-pooled",
        [*bare, named_slice("n1", GPU, "a", "b"), named_slice("n2", GPU, "x", "y")],
        named_draft(wants("true", "true", "true")),
    )
    yield case("two-nodes-two-drivers", grid, named_draft(two, wants("true", driver=NIC), on="n2"))
    in_use = [
        *grid,
        named_claim("pending"),
        holding("opaque", {"driverName": GPU, "data": "a,x"}),
        holding("taken", handle(GPU, "n1", "b")),
    ]
    yield case("in-use-moves-pod", in_use, named_draft(two))
    yield case("in-use-leaves-the-rest", in_use, named_draft(one, wants("true", "true", driver=NIC), on="n1"))
    yield case(
        "in-use-meta-driver",
        [*grid, holding("taken", handle(NIC, "n2", "x"), driver="meta.example.com")],
        named_draft(one, wants("true", driver=NIC), on="n2"),
    )
    yield case("in-use-many-results", [*grid, holding("taken", handle(GPU, "n1", "a", "b"))], named_draft(one))
    both = holding("taken", handle(GPU, "n2", "x"), handle(NIC, "n2", "x"), driver="meta.example.com")
    yield case("in-use-many-handles", [*grid, both], named_draft(one, wants("true", driver=NIC), on="n2"))
    yield case("orphaned-allocations", [*bare, named_slice("n1", GPU, "x"), both], named_draft(one))
    yield case("orphaned-allocations-add-nothing", [*bare, both], named_draft(one))
    yield case(
        "in-flight",
        single,
        [*claim_with_parameters("c", one), *claim_with_parameters("d", one), pod("p", "c"), pod("q", "d")],
        burst=True,
    )

    # Class and claim parameters.
    empty_class = [*NODES, *resource_class(GPU, {})]
    yield case("empty-parameters", empty_class, named_draft(on="n1"))
    yield case("no-resources", empty_class, named_draft(one))
    yield case("have-resources", [*empty_class, single[-1]], named_draft(one))
    yield case("no-parameters-means-one-instance", grid, [named_claim("c"), pod("p", "c", on="n2")])
    yield case("broken-cel", [*empty_class, single[-1]], named_draft(wants('attributes.bool["absent"]')))
    yield case(
        "broken-cel-on-the-other-node",
        [*single, named_slice("n1", GPU, instance("g1", ecc=True))],
        named_draft(wants('attributes.bool["ecc"]')),
    )
    yield case("class-filter-true", [*NODES, *resource_class(GPU, filters("true")), single[-1]], named_draft(one))
    vendor = {**filters("true"), "vendorParameters": [{"driverName": GPU, "parameters": {"from": "class"}}]}
    yield case(
        "vendor-parameters",
        [*NODES, *resource_class(GPU, vendor), single[-1]],
        named_draft(
            {
                "driverName": GPU,
                "vendorParameters": {"from": "claim"},
                "requests": [{"vendorParameters": {"from": "request"}, "namedResources": {"selector": "true"}}],
            }
        ),
    )
    yield case("claim-parameters-missing", single, named_draft(one)[1:])
    config = {"apiGroup": GPU, "kind": "GpuConfig", "name": "two-gpus"}
    yield case(
        "generated-claim-parameters",
        grid,
        [
            claim_with_parameters("generated", two, generatedFrom=config)[0],
            named_claim("c", parametersRef=config),
            pod("p", "c", on="n1"),
        ],
    )

    # Selectors.
    def gpu(name, memory, model, driver_version, links, modes):
        return instance(
            name,
            memory={"quantity": memory},
            model=model,
            driver=version(driver_version),
            links={"intSlice": {"ints": links}},
            modes={"stringSlice": {"strings": modes}},
        )

    slices = [
        named_slice("n1", GPU, gpu("t4", "16Gi", "T4", "470.82.1", [0], ["compute", "graphics"])),
        named_slice(
            "n2",
            GPU,
            gpu("h100", "80Gi", "H100", "550.54.15", [1, 2], ["compute", "mig"]),
            gpu("l4", "24Gi", "L4", "535.104.5", [2, 3], ["compute", "video"]),
        ),
    ]
    fleet, large = [*bare, *slices], 'attributes.quantity["memory"].isGreaterThan(quantity("32Gi"))'
    yield case(
        "quantity-and-version",
        fleet,
        named_draft(wants(large, 'attributes.version["driver"].isGreaterThan(semver("500.0.0"))')),
    )
    yield case(
        "slices-of-ints-and-strings",
        fleet,
        named_draft(wants('3 in attributes.intslice["links"] && "video" in attributes.stringslice["modes"]')),
    )
    yield case("attribute-of-another-type", fleet, named_draft(wants('attributes.int["memory"] > 0')))
    yield case("no-backtracking", fleet, named_draft(wants("true", large)))
    yield case(
        "class-filter-narrows",
        [*NODES, *resource_class(GPU, filters('attributes.string["model"].startsWith("L")')), *slices],
        named_draft(one),
    )
    # 1.30 hands the same instance to two claims of one pod if both match it, so these two ask different drivers.
    yield case(
        "two-claims-in-one-pod",
        grid,
        [*claim_with_parameters("c", one), named_claim("d", of=NIC), pod("p", "c", "d", on="n1")],
    )

    # Claims that are allocated already.
    for name, shareable in (("shared-claim", True), ("unshareable-claim-in-use", False)):
        yield case(
            name,
            [
                *grid,
                pod("first", "taken", nodeName="n2"),
                holding("taken", handle(GPU, "n2", "y"), user="first", shareable=shareable),
            ],
            [pod("p", "taken")],
        )


def device_cluster(api):
    """Three nodes: two small GPUs, four large ones of which the first is in use, and none."""

    def gpu(index, model, memory, numa):
        attributes = {
            "index": index,
            "model": model,
            "ecc": model != "T4",
            "driverVersion": version("535.104.5"),
            "topology.example.com/numa": numa,
        }
        return api.device(f"gpu-{index}", attributes, {"memory": memory})

    return [
        node("n1", zone="a"),
        node("n2", zone="b"),
        node("n3", zone="b"),
        api.device_class(GPU),
        api.device_class(NIC),
        api.slice("n1", GPU, gpu(0, "T4", "16Gi", 0), gpu(1, "T4", "16Gi", 1)),
        api.slice("n2", GPU, *(gpu(index, "A100", "80Gi", index // 2) for index in range(4))),
        api.slice("n2", NIC, api.device("nic-0", {"topology.example.com/numa": 1})),
        api.pod("trainer", "taken", nodeName="n2"),
        api.allocated("taken", "n2", "gpu-0", user="trainer"),
    ]


def device_cases(api):
    def case(name, *requests, extra=(), on=None, namespace="default", **devices):
        draft = [
            api.claim("c", *requests, namespace=namespace, **devices),
            api.pod("p", "c", on=on, namespace=namespace),
        ]
        return Scenario(f"{api.api}-{name}", api, [*device_cluster(api), *extra], draft)

    request, large = api.request, f'device.capacity["{GPU}"].memory.compareTo(quantity("40Gi")) >= 0'
    yield case("capacity-selector", request("gpu", large, count=2))
    yield case(
        "match-attribute",
        request("gpu"),
        request("nic", of=NIC),
        constraints=[{"matchAttribute": "topology.example.com/numa"}],
    )
    yield case("all", request("gpu", allocationMode="All"), on="n1")
    if api is not V1ALPHA3:  # in this mode 1.31 ignores the class's selectors and passes over devices in use
        yield case("all-with-one-in-use", request("gpu", allocationMode="All"), on="n2")
    yield case("all-of-nothing", request("gpu", allocationMode="All"), on="n3")
    yield case("broken-cel", request("gpu", f'device.attributes["{GPU}"].absent == 1'))
    if api is V1ALPHA3:
        yield case("admin-access", request("gpu", large, adminAccess=True), namespace=ADMIN_NAMESPACE)
        zone_a = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}]}]}
        in_zone_a = api.device_class("zone-a", f'device.driver == "{GPU}"', suitableNodes=zone_a)
        yield case("outside-class-suitable-nodes", request("gpu", of="zone-a"), on="n2", extra=[in_zone_a])
    if api is V1BETA1:
        yield case("too-few-left", request("gpu", count=4))
        yield Scenario("v1beta1-shared-claim", api, device_cluster(api), [api.pod("p", "taken")])
        fabric = api.slice("fabric", NIC, api.device("port-0", {"remote": True}), allNodes=True)
        yield case("network-attached", request("nic", of=NIC), on="n3", extra=[fabric])
    if api is V1BETA2:
        yield case(
            "first-available",
            {"name": "gpu", "firstAvailable": [alternative("four", count=4), alternative("three", count=3)]},
        )
        taint = {"key": "example.com/overheated", "effect": "NoSchedule"}
        yield case(
            "device-taint",
            request("gpu"),
            on="n3",
            extra=[api.slice("n3", GPU, api.device("hot", taints=[taint]), api.device("cool"))],
        )
        parts = [
            api.device(name, consumesCounters=[{"counterSet": "card", "counters": {"memory": {"value": size}}}])
            for name, size in (("whole", "80Gi"), ("half-0", "40Gi"), ("half-1", "40Gi"))
        ]
        card = api.slice(
            "n3", GPU, *parts, sharedCounters=[{"name": "card", "counters": {"memory": {"value": "80Gi"}}}]
        )
        yield case("partitions", request("gpu", count=2), on="n3", extra=[card])


def cases():
    yield from named_resources_cases()
    for api in (V1ALPHA3, V1BETA1, V1BETA2):
        yield from device_cases(api)


# Sample dumps.


def sample_cluster(api):
    """A cluster and its pods: some with a claim of their own, some with one from a template, one that cannot fit."""
    if api is V1ALPHA2:

        def gpus(model, memory, count):
            return [
                instance(f"gpu-{i}", index=i, model=model, memory={"quantity": memory}, driver=version("535.104.5"))
                for i in range(count)
            ]

        large = 'attributes.quantity["memory"].isGreaterThan(quantity("40Gi"))'
        small = claim_with_parameters("small-gpu", wants(f"!{large}"))
        objects = [
            node("n1", zone="a"),
            node("n2", zone="b"),
            node("n3", zone="b"),
            *resource_class(GPU, filters('attributes.int["index"] >= 0')),
            named_slice("n1", GPU, *gpus("T4", "16Gi", 2)),
            named_slice("n2", GPU, *gpus("A100", "80Gi", 4)),
            small[0],
            *claim_with_parameters("pair", wants(large, large), shareable=True),
            *claim_with_parameters("eight", wants(*["true"] * 8)),
        ]
        template = small[1]["spec"]
    else:
        large = f'device.capacity["{GPU}"].memory.isGreaterThan(quantity("40Gi"))'
        objects = [obj for obj in device_cluster(api) if obj["kind"] not in ("Pod", "ResourceClaim")] + [
            api.claim(
                "pair",
                api.request("gpu", large, count=2),
                constraints=[{"matchAttribute": "topology.example.com/numa"}],
            ),
            api.claim("eight", api.request("gpu", count=8)),
        ]
        template = api.claim("small-gpu", api.request("gpu", f"!{large}"))["spec"]
    objects.append(api.object("ResourceClaimTemplate", "small-gpu", "default", spec={"spec": template}))
    pods = [
        api.pod("trainer-0", "pair"),
        api.pod("trainer-1", "pair"),
        api.pod("inference", "small-gpu", source="resourceClaimTemplateName"),
        api.pod("web", on="n3"),
        api.pod("too-large", "eight"),
    ]
    for pod in pods:
        pod["spec"]["containers"][0]["resources"]["requests"] = {"cpu": "2", "memory": "4Gi"}
    return objects, pods


def write_dumps():
    DUMPS.mkdir(parents=True, exist_ok=True)
    for api in RELEASES:
        with api.control_plane(scheduler=True) as plane:
            plane.spawn(
                "kube-controller-manager",
                f"--kubeconfig={plane.kubeconfig}",
                "--secure-port=0",
                "--leader-elect=false",
                "--controllers=resourceclaim-controller",
            )
            objects, pods = sample_cluster(api)
            for obj in objects:
                create(plane, obj)
            for pod in pods:
                time.sleep(SETTLE_SECONDS)
                create(plane, pod)
                await_verdict(plane, pod)
            kinds = {}
            for served in (api.api, *api.also_serves):
                for resource in plane.request("GET", f"/apis/{GROUP}/{served}")["resources"]:
                    if "/" not in resource["name"]:
                        kinds.setdefault(resource["name"], f"{resource['name']}.{served}.{GROUP}")
            (DUMPS / f"{api.name}.yaml").write_text(
                plane.kubectl("get", ",".join(["nodes", "pods", *kinds.values()]), "-A", "-o", "yaml")
            )


if __name__ == "__main__":
    if sys.argv[1:] == ["dumps"]:
        write_dumps()
    else:
        record("versions", cases(), CASES / "versions.jsonl.gz")
