"""Record which objects the real kube-apiserver accepts, and where it faults the others.

Set KUBE_BIN_1_30 ... KUBE_BIN_1_34 as record_versions.py describes. Then:

    python record_validation.py    # writes ../cases/validation.jsonl.gz

`object` is submitted as a dry run: a create, or an update of `old` (of its status, where `subresource` says so).
`expect.errors` holds the sorted, distinct [field, reason] pairs of the refusal; `messages` is for reading only.
Only refusals by validation (422) are kept. Claims that ask for admin access are in a namespace that allows it.
"""

import sys
from dataclasses import dataclass

from record_cel import Bench
from record_versions import (
    ADMIN_NAMESPACE,
    CASES,
    GPU,
    V1,
    V1ALPHA2,
    V1ALPHA3,
    V1BETA1,
    V1BETA2,
    Release,
    alternative,
    claim_with_parameters,
    handle,
    named_claim,
    named_slice,
    on_nodes,
    present,
    selectors,
    stored,
    version,
    write_corpus,
)

from tests.support.controlplane import ApiError, path_of

UID = "3f2b8c1e-7a54-4d09-9e6b-0c5d1a2f4e77"
NUMA = "topology.example.com/numa"
NOON = "2025-01-01T12:00:00Z"


@dataclass
class Case:
    name: str
    release: Release
    object: dict
    change: dict = None  # a merge patch: makes the case an update of `object`
    deleted: bool = False  # the stored object is being deleted, and waits for a finalizer

    @property
    def subresource(self):
        return "status" if self.change and next(iter(self.change)) == "status" else None


def merged(base, patch):
    """RFC 7386: maps merge, None removes, anything else replaces."""
    if not isinstance(patch, dict):
        return patch
    result = dict(base) if isinstance(base, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), value)
    return result


def judge(plane, method, path, body):
    try:
        plane.request(method, path + "?dryRun=All", body)
    except ApiError as error:
        if error.code != 422:
            raise
        causes = error.status["details"]["causes"]
        errors = sorted({(cause.get("field", ""), cause["reason"]) for cause in causes})
        return {
            "expect": {"valid": False, "errors": errors},
            "messages": sorted(cause["message"][:300] for cause in causes),
        }
    return {"expect": {"valid": True, "errors": []}, "messages": []}


def submit(plane, case):
    if case.change is None:
        return {"object": case.object, **judge(plane, "POST", path_of(case.object, named=False), case.object)}
    try:
        plane.create(case.object)
        if case.deleted:
            plane.patch(case.object, {"metadata": {"finalizers": ["example.com/hold"]}})
            plane.request("DELETE", path_of(case.object))
        old = stored(plane, case.object)
        new = merged(old, case.change)
        path = path_of(old) + ("/status" if case.subresource else "")
        return {"object": new, "old": old, **present(subresource=case.subresource), **judge(plane, "PUT", path, new)}
    finally:
        plane.delete(case.object)


def record(cases, path):
    """Write the cases that validation decides, and decides the same way every time; name the others."""
    cases, records = list(cases), []
    for release in dict.fromkeys(case.release for case in cases):
        with release.control_plane() as plane:
            binary = f"kube-apiserver {plane.request('GET', '/version')['gitVersion']}"
            for case in (c for c in cases if c.release == release):
                name = f"{case.object['apiVersion'].partition('/')[2] or 'core'}-{case.name}"
                try:
                    runs = [submit(plane, case) for _ in range(3)]
                except ApiError as error:
                    print(f"left out {name}: {error}", file=sys.stderr)
                    continue
                if any(run["expect"] != runs[0]["expect"] for run in runs):
                    print(f"left out {name}: the outcome varies", file=sys.stderr)
                    continue
                records.append(
                    {
                        "name": f"validation/{name}",
                        "recorded_with": binary,
                        "kube_version": release.name,
                        "feature_gates": release.feature_gates,
                        **runs[0],
                    }
                )
    write_corpus(path, records)


def creates(release, prefix, objects):
    return [Case(f"{prefix}-{name}", release, obj) for name, obj in objects.items()]


def status_updates(release, changes):
    return [Case(f"status-{name}", release, old, {"status": status}) for name, (old, status) in changes.items()]


def metadata(obj, **fields):
    return merged(obj, {"metadata": fields})


def consumers(count, start=0):
    return [{"resource": "pods", "name": f"pod-{i}", "uid": f"uid-{i}"} for i in range(start, start + count)]


def requirement(key, operator, *values):
    return present(key=key, operator=operator, values=list(values) or None)


def terms(*expressions):
    return {"nodeSelectorTerms": [{"matchExpressions": list(expressions)}]}


def v1alpha2_cases():
    api, plain = V1ALPHA2, named_claim("c", allocationMode="Immediate")
    with_parameters = merged(plain, {"spec": {"parametersRef": {"kind": "GpuConfig", "name": "small"}}})
    yield from creates(
        api,
        "claim",
        {
            "plain": plain,
            "mode-defaulted": named_claim("c"),
            "no-name": metadata(plain, name=None),
            "bad-name": metadata(plain, name="my claim!"),
            "name-and-generate-name": metadata(plain, generateName="gpu-"),
            "uid": metadata(plain, uid=UID),
            "resource-version": metadata(plain, resourceVersion="7"),
            "generation": metadata(plain, generation=42),
            "creation-timestamp": metadata(plain, creationTimestamp=NOON),
            "deletion-grace-period": metadata(plain, deletionGracePeriodSeconds=30),
            "owner": metadata(plain, ownerReferences=[{"apiVersion": "v1", "kind": "pod", "name": "p", "uid": UID}]),
            "finalizer": metadata(plain, finalizers=["example.com/hold"]),
            "managed-fields": metadata(
                plain,
                managedFields=[
                    {"manager": "m", "operation": "Apply", "apiVersion": "apps/v1", "fieldsType": "FieldsV1"}
                ],
            ),
            "label": metadata(plain, labels={"app.kubernetes.io/name": "trainer"}),
            "bad-label-value": metadata(plain, labels={"team": "machine learning"}),
            "annotation": metadata(plain, annotations={"note": "any text at all"}),
            "bad-annotation-key": metadata(plain, annotations={"what?!": "x"}),
            "bad-class-name": named_claim("c", of="GPU class"),
            "bad-mode": named_claim("c", allocationMode="Eventually"),
            "parameters": with_parameters,
            "parameters-without-kind": named_claim("c", parametersRef={"name": "small"}),
            "parameters-without-name": named_claim("c", parametersRef={"kind": "GpuConfig"}),
        },
    )
    for name, change in {
        "nothing": {},
        "class": {"spec": {"resourceClassName": "other"}},
        "parameters-removed": {"spec": {"parametersRef": None}},
        "mode": {"spec": {"allocationMode": "WaitForFirstConsumer"}},
    }.items():
        yield Case(f"update-{name}", api, with_parameters, change)

    def handles(*entries, **fields):
        return {"driverName": GPU, "allocation": {"resourceHandles": list(entries), **fields}}

    def opaque(size):
        return {"driverName": GPU, "data": "x" * size}

    def structured(**data):
        return {"driverName": GPU, "structuredData": data}

    shared, exclusive = ({**plain, "status": handles(opaque(8), shareable=shareable)} for shareable in (True, False))
    releasing, in_use = (
        merged(shared, {"status": status})
        for status in ({"deallocationRequested": True}, {"reservedFor": consumers(1)})
    )
    yield from status_updates(
        api,
        {
            "nothing": (plain, {}),
            "driver-only": (plain, {"driverName": GPU}),
            "allocation-without-driver": (plain, {"allocation": {}}),
            "data-at-limit": (plain, handles(opaque(16384))),
            "data-over-limit": (plain, handles(opaque(16385))),
            "structured-node-only": (plain, handles(structured(nodeName="n1"))),
            "structured-without-node": (plain, handles(structured(results=[]))),
            "structured-with-results": (plain, handles(handle(GPU, "n1", "a", "b"))),
            "structured-result-without-model": (plain, handles(structured(nodeName="n1", results=[{}]))),
            "data-and-structured": (plain, handles({**opaque(8), **structured(nodeName="n1")})),
            "handles-over-limit": (plain, handles(*[{"driverName": GPU}] * 33)),
            "handle-bad-driver": (plain, handles({"driverName": "not a driver"})),
            "handle-empty": (plain, handles({})),
            "empty-node-selector": (plain, handles(availableOnNodes={})),
            "reserved-at-limit": (shared, {"reservedFor": consumers(32)}),
            "allocated-and-reserved-at-limits": (
                plain,
                {**handles(*[opaque(16384)] * 32, shareable=True), "reservedFor": consumers(32)},
            ),
            "reserved-over-limit": (shared, {"reservedFor": consumers(33)}),
            "reserved-twice-by-one": (shared, {"reservedFor": consumers(1) * 2}),
            "reserved-by-two-unshareable": (exclusive, {"reservedFor": consumers(2)}),
            "reserved-unallocated": (plain, {"driverName": GPU, "reservedFor": consumers(1)}),
            **{
                f"reserved-without-{key}": (shared, {"reservedFor": [merged(consumers(1)[0], {key: None})]})
                for key in ("resource", "name", "uid")
            },
            "reserved-while-releasing": (releasing, {"reservedFor": consumers(1)}),
            "release-requested": (shared, {"deallocationRequested": True}),
            "released": (releasing, {"deallocationRequested": None, "allocation": None}),
            "release-withdrawn": (releasing, {"deallocationRequested": None}),
            "allocation-changed": (shared, handles(opaque(4))),
            "release-requested-in-use": (in_use, {"deallocationRequested": True}),
            "release-requested-unallocated": (plain, {"deallocationRequested": True}),
            "released-but-still-requested": (releasing, {"allocation": None}),
        },
    )
    yield Case("status-reserved-while-deleted", api, shared, {"status": {"reservedFor": consumers(1)}}, deleted=True)

    # Shapes that the scheduler has code for, but that the API server never lets it see.
    yield from creates(
        api,
        "slice",
        {
            "without-model": merged(named_slice("n1", GPU), {"namedResources": None}),
            "upper-case-instance": named_slice("n1", GPU, "A"),
        },
    )
    yield from creates(
        api,
        "parameters",
        {
            "driver-without-requests": claim_with_parameters("c", {"driverName": GPU})[0],
            "request-without-model": claim_with_parameters("c", {"requests": [{}]})[0],
        },
    )


def claim(*requests, **fields):
    return V1.claim("c", *requests or [V1.request("gpu")], **fields)


def exactly(**fields):
    return claim(V1.request("gpu", **fields))


def first_available(*alternatives, **fields):
    return claim({"name": "gpu", "firstAvailable": list(alternatives)}, **fields)


def selecting(expression, api=V1):
    return api.claim("c", api.request("gpu", Bench(GPU, []).expand(expression)))


def config(parameters, driver=GPU, **fields):
    return {"opaque": present(driver=driver, parameters=parameters), **fields}


def json_of_size(size):
    """An object that is `size` bytes long as json.dumps writes it, and one byte shorter when compact."""
    return {"k": "x" * (size - len('{"k": ""}'))}


def nested_loops(depth):
    return "".join(f"[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].all(v{i}, " for i in range(depth)) + "true" + ")" * depth


def claim_cases():
    request = V1.request
    yield from creates(
        V1,
        "claim",
        {
            "no-requests": V1.claim("c"),
            "name-at-limit": metadata(claim(), name=".".join(["a" * 126] * 2)),
            "generate-name": metadata(claim(), name=None, generateName="gpu-"),
            "name-over-limit": metadata(claim(), name="a" * 254),
            "status-ignored-on-create": {**claim(), "status": {"reservedFor": [{}]}},
            "requests-at-limit": claim(*(request(f"r{i}") for i in range(32))),
            "requests-over-limit-and-bad-name": claim(*(request(f"r{i}") for i in range(32)), request("Bad")),
            "duplicate-request": claim(request("gpu"), request("gpu")),
            "request-name-with-dot": claim(request("gpu.0")),
            "request-name-missing": claim(request("")),
            "request-in-older-shape": claim({"name": "gpu", "deviceClassName": GPU}),
            "exactly-and-first-available": claim({**request("gpu"), "firstAvailable": [alternative("a")]}),
            "class-missing": exactly(of=None),
            "class-bad": exactly(of="example.com/gpu"),
            "count-zero-is-defaulted": exactly(count=0),
            "count-negative": exactly(count=-1),
            "count-above-result-limit": exactly(count=33),
            "all-with-count": exactly(allocationMode="All", count=2),
            "mode-unknown": exactly(allocationMode="all"),
            "admin-access": claim(request("gpu", adminAccess=True, allocationMode="All"), namespace=ADMIN_NAMESPACE),
            "selectors-over-limit": claim(request("gpu", *["true"] * 33)),
            "selector-without-cel": claim({"name": "gpu", "exactly": {"deviceClassName": GPU, "selectors": [{}]}}),
            "alternatives-at-limit": first_available(*(alternative(f"a{i}") for i in range(8))),
            "alternatives-over-limit": first_available(*(alternative(f"a{i}") for i in range(9))),
            "alternatives-duplicate": first_available(alternative("a"), alternative("a", count=-2)),
            "references-to-alternatives": first_available(
                alternative("a"), constraints=[{"requests": ["gpu/a", "gpu"], "matchAttribute": NUMA}]
            ),
            "references-unknown": first_available(
                alternative("a"), constraints=[{"requests": ["gpu/b", "nic", "gpu/a/x"], "matchAttribute": NUMA}]
            ),
            "references-duplicate": claim(config=[config({}, requests=["gpu", "gpu"])]),
            "constraint-empty": claim(constraints=[{}]),
            "constraint-unqualified": claim(constraints=[{"matchAttribute": "numa"}]),
            "constraint-bad-identifier": claim(constraints=[{"matchAttribute": "example.com/numa-node"}]),
            "constraint-match-and-distinct": claim(constraints=[{"matchAttribute": NUMA, "distinctAttribute": NUMA}]),
            "constraints-over-limit": claim(constraints=[{"distinctAttribute": NUMA}] * 33),
            "config-without-opaque": claim(config=[{}]),
            "config-without-driver-or-parameters": claim(config=[{"opaque": {}}]),
            "config-not-an-object": claim(config=[config([1, 2])]),
            "config-at-limit": claim(config=[config(json_of_size(10240))]),
            "config-over-limit": claim(config=[config(json_of_size(10242))]),
            "tolerations-at-documented-limit": exactly(
                tolerations=[{"key": f"example.com/t{i}", "value": "v"} for i in range(16)]
            ),
            "tolerations-over-documented-limit": exactly(tolerations=[{"operator": "Exists"}] * 17),
            "tolerations-bad": exactly(
                tolerations=[
                    {"key": "k", "operator": "Exists", "value": "v"},
                    {"key": "k", "operator": "In"},
                    {"key": "k", "effect": "PreferNoSchedule"},
                    {"key": "a b"},
                    {"value": "v"},
                ]
            ),
            "capacity-request": exactly(capacity={"requests": {"memory": "10Gi", "net.example.com/bandwidth": "1G"}}),
            "capacity-request-odd-name-and-negative": exactly(capacity={"requests": {"gpu-memory": "-1"}}),
        },
    )
    yield from creates(
        V1,
        "cel",
        {
            name: selecting(expression)
            for name, expression in {
                "empty": "",
                "syntax": '@A.model = "L4"',
                "python-operators": "@A.mig and not @A.ecc",
                "unknown-variable": 'attributes.string["model"] == "L4"',
                "unknown-field": 'device.name == "gpu-0"',
                "unknown-function": '@A.model.lower() == "l4"',
                "domain-forgotten": 'device.attributes.model == "L4"',
                "has-with-index": 'has(@A["model"])',
                "result-string": "device.driver",
                "result-attribute": "@A.model",
                "result-dyn": "dyn(true)",
                "result-attribute-arithmetic": "@A.index + 1",
                "result-optional": "@A.?mig",
                "result-optional-with-default": "@A.?mig.orValue(false)",
                "driver-against-int": "device.driver == 1",
                "int-equals-double": "1 == 1.0",
                "int-below-double": "1 < 1.5",
                "quantity-against-int": "@C.memory > 1024",
                "quantity-equals-string": '@C.memory == "40Gi"',
                "quantity-with-operator": '@C.memory >= quantity("40Gi")',
                "quantity-method-with-string": '@C.memory.isGreaterThan("40Gi")',
                "quantity-sign-as-method": "@C.memory.sign() == 1",
                "quantity-bad-literal": '@C.memory == quantity("40GB")',
                "semver-with-operator": '@A.driverVersion >= semver("1.0.0")',
                "mixed-list-literal": '@A.slot in [3, "3"]',
                "attribute-and-int-in-list": "[@A.index, 2].size() == 2",
                "format-of-attribute": '"%s".format([@A.model]) == "L4"',
                "regex-bad-literal": '@A.model.matches("(?!Tesla)")',
                "duration-bad-literal": 'duration("1 day") > duration("1h")',
                "constant-conversion-fails": 'int("x") == 1',
                "constant-division-by-zero": "1 / 0 == 1",
                "math-library": "math.greatest(@A.index, 1) == 1",
                "list-extensions": "[3, 1, 2].sort() == [1, 2, 3]",
                "length-at-limit": "true".ljust(10240),
                "length-over-limit": "true".ljust(10241),
                "cost-four-loops": nested_loops(4),
                "cost-five-loops": nested_loops(5),
                "cost-type-comparison": "type(@A.slot) == int",
                "cost-join-of-attributes": '[@A.family, @A.model].join("/") == "Ada/L4"',
                "cost-index-of-in-string-list": '["Ada", "Turing"].indexOf(@A.family) == 0',
                "cost-regex-on-attribute": '@A.model.matches("^A100")',
                "cost-regex-on-bound-attribute": 'cel.bind(gpu, @A, gpu.model.matches("^A100"))',
                "cost-two-attributes-compared": "@A.family == @A.model",
                "cost-six-loops": nested_loops(6),
                "cost-all-attributes": 'device.attributes.all(d, device.attributes[d].all(n, n != "x"))',
                "cost-all-attributes-squared": "device.attributes.all(a, device.attributes.all(b, "
                "device.attributes.all(c, device.attributes.all(d, a != d))))",
            }.items()
        },
    )
    for name, change in {
        "labels": {"metadata": {"labels": {"team": "ml"}}},
        "count": {"spec": exactly(count=2)["spec"]},
        "defaults-left-out": {"spec": claim()["spec"]},
        "to-invalid-spec": {"spec": exactly(count=-1)["spec"]},
    }.items():
        yield Case(f"update-{name}", V1, claim(), change)
    yield Case(
        "update-finalizer-while-deleted",
        V1,
        claim(),
        {"metadata": {"finalizers": ["example.com/hold", "example.com/new"]}},
        deleted=True,
    )


def result(device="gpu-0", **fields):
    return {"request": "gpu", "driver": GPU, "pool": "n1", "device": device, **fields}


def allocation(*results, node_selector=None, **fields):
    return {"allocation": present(devices={"results": list(results), **fields}, nodeSelector=node_selector)}


def device_status(device="gpu-0", **fields):
    return {"driver": GPU, "pool": "n1", "device": device, **fields}


def status_cases():
    pending, allocated = claim(), {**claim(), "status": allocation(result())}
    in_use = merged(allocated, {"status": {"reservedFor": consumers(2)}})
    ready = {"type": "Ready", "status": "True", "reason": "Configured", "message": "", "lastTransitionTime": NOON}
    yield from status_updates(
        V1,
        {
            "results-at-limit": (
                pending,
                allocation(*(result(f"gpu-{i}") for i in range(32)), node_selector=on_nodes("n1")),
            ),
            "results-over-limit": (pending, allocation(*(result(f"gpu-{i}") for i in range(33)))),
            "result-unknown-request": (pending, allocation(result(request="nic"))),
            "result-empty": (pending, allocation({})),
            "result-for-alternative": (first_available(alternative("a")), allocation(result(request="gpu/a"))),
            "result-bad-share-id": (pending, allocation(result(shareID="share-1"))),
            "config-bad-source": (pending, allocation(result(), config=[config({}, source="FromPod"), config({})])),
            "empty-node-selector": (pending, allocation(result(), node_selector={})),
            "allocation-changed": (allocated, allocation(result("gpu-1"))),
            "deallocated": (allocated, {"allocation": None}),
            "deallocated-in-use": (in_use, {"allocation": None}),
            "reserved-at-limit": (allocated, {"reservedFor": consumers(256)}),
            "reserved-over-limit": (allocated, {"reservedFor": consumers(257)}),
            "reserved-twice-by-one": (allocated, {"reservedFor": consumers(1) * 2}),
            "device": (
                allocated,
                {
                    "devices": [
                        device_status(
                            conditions=[ready], data={"a": 1}, networkData={"ips": ["10.0.0.5/24", "fd00::5/64"]}
                        )
                    ]
                },
            ),
            "device-condition-incomplete": (
                allocated,
                {"devices": [device_status(conditions=[{"type": "Ready", "status": "Yes"}])]},
            ),
            "device-not-allocated": (allocated, {"devices": [device_status("gpu-1")]}),
            "device-address-without-prefix": (
                allocated,
                {"devices": [device_status(networkData={"ips": ["10.0.0.5"]})]},
            ),
        },
    )
    yield Case(
        "status-spec-is-ignored", V1, pending, {"status": allocation(result()), "spec": exactly(count=5)["spec"]}
    )
    yield Case("status-reserved-while-deleted", V1, in_use, {"status": {"reservedFor": consumers(3)}}, deleted=True)
    yield Case("status-unreserved-while-deleted", V1, in_use, {"status": {"reservedFor": consumers(1)}}, deleted=True)


def template(of, **fields):
    return V1.object("ResourceClaimTemplate", "t", "default", spec=present(spec=of["spec"], metadata=fields or None))


def device_class(name=GPU, **spec):
    return V1.object("DeviceClass", name, spec=spec)


def class_and_template_cases():
    yield from creates(
        V1,
        "template",
        {
            "plain": template(claim(), labels={"team": "ml"}, annotations={"note": "x y"}),
            "without-spec": V1.object("ResourceClaimTemplate", "t", "default"),
            "bad-label": template(claim(), labels={"team": "m l"}),
            "name-in-template": template(claim(), name="c"),
            "bad-spec": template(claim(V1.request("gpu", "device.", count=-1), V1.request("gpu"))),
        },
    )
    yield from creates(
        V1,
        "class",
        {
            "selectors-at-limit": device_class(
                selectors=selectors(*["true"] * 32), config=[config({"sharing": "none"})]
            ),
            "bad-name": device_class("NVIDIA_GPU"),
            "bad-selector": device_class(selectors=selectors("true", "device.driver")),
            "config-over-limit": device_class(config=[config({})] * 33),
            "extended-resource": device_class(extendedResourceName="example.com/gpu"),
            "extended-resource-native": device_class(extendedResourceName="gpu"),
        },
    )


def device_slice(*devices, **spec):
    return merged(V1.slice("n1", GPU, *devices), {"spec": spec})


def one_device(attributes=None, capacity=None, **fields):
    return device_slice(V1.device("gpu-0", attributes, capacity, **fields))


def counters(*names):
    return {name: {"value": "1"} for name in names}


def shared_memory(value="80Gi", multiple=True, **policy):
    return one_device(capacity={"memory": {"value": value, "requestPolicy": policy}}, allowMultipleAllocations=multiple)


def slice_cases():
    device, per_device = V1.device, {"nodeName": None, "perDeviceNodeSelection": True}
    counter_sets = [{"name": "gpu-0", "counters": counters("memory", "engines")}]
    yield from creates(
        V1,
        "slice",
        {
            "devices-at-limit": device_slice(*(device(f"gpu-{i}") for i in range(128))),
            "devices-over-limit": device_slice(*(device(f"gpu-{i}") for i in range(129))),
            "device-names-bad": device_slice(device("gpu-0"), device("gpu-0"), device("GPU_1")),
            "driver-in-upper-case": device_slice(driver="GPU.Example.com"),
            "driver-over-limit": device_slice(driver="a" * 60 + ".com"),
            "pool-with-slashes": device_slice(pool={"name": "rack-1/n1.example.com", "generation": 0}),
            "pool-bad": device_slice(pool={"name": "rack-1//n1", "generation": -1, "resourceSliceCount": 0}),
            "no-node-selection": device_slice(nodeName=None),
            "node-name-and-all-nodes": device_slice(allNodes=True),
            "all-nodes-false": device_slice(allNodes=False),
            "node-selector": device_slice(nodeName=None, nodeSelector=terms(requirement("rack", "In", "r1", "r2"))),
            "node-selector-two-terms": device_slice(
                nodeName=None, nodeSelector={"nodeSelectorTerms": on_nodes("n1")["nodeSelectorTerms"] * 2}
            ),
            "per-device-nodes": device_slice(
                device("a", nodeName="n1"),
                device("b", allNodes=True),
                device("c", nodeSelector=on_nodes("n2")),
                **per_device,
            ),
            "per-device-nodes-bad": device_slice(device("a"), device("b", nodeName="n1", allNodes=True), **per_device),
            "device-node-without-per-device": one_device(nodeName="n1"),
            "attributes-at-limits": one_device(
                {"a" * 32: "x" * 64, "d" * 59 + ".com/_x": version("1.2.3-rc.1+b"), **{f"a{i}": i for i in range(29)}},
                {"memory": "1Gi"},
            ),
            "attributes-and-capacities-over-limit": one_device(
                {f"a{i}": i for i in range(17)}, {f"c{i}": "1" for i in range(16)}
            ),
            "attribute-names-bad": one_device({"pci-id": 1, "9lives": 1, "a" * 33: 1, "/x": 1, "example.com/": 1}),
            "attribute-name-two-slashes": one_device({"example.com/a/b": 1}),
            "attribute-value-count": one_device({"none": {}, "two": {"int": 1, "string": "1"}}),
            "attribute-string-counts-bytes": one_device({"model": "é" * 33}),
            "attribute-versions-bad": one_device(
                {"short": version("12.4"), "prefixed": version("v1.0.0"), "padded": version("535.104.05")}
            ),
            "capacity-negative": one_device(capacity={"memory": "-1Gi"}),
            "taints-at-limit": one_device(
                taints=[{"key": f"example.com/t{i}", "effect": "NoExecute"} for i in range(4)]
            ),
            "taints-over-limit": one_device(
                taints=[{"key": f"example.com/t{i}", "effect": "NoSchedule"} for i in range(5)]
            ),
            "taints-bad": one_device(
                taints=[
                    {"key": "k"},
                    {"key": "k", "effect": "PreferNoSchedule"},
                    {"value": "a b", "effect": "NoSchedule"},
                ]
            ),
            "counters": device_slice(
                device("half", consumesCounters=[{"counterSet": "gpu-0", "counters": counters("memory")}]),
                sharedCounters=counter_sets,
            ),
            "counters-unknown": device_slice(
                device("a", consumesCounters=[{"counterSet": "gpu-1", "counters": counters("memory")}]),
                device("b", consumesCounters=[{"counterSet": "gpu-0", "counters": counters("power")}]),
                sharedCounters=counter_sets,
            ),
            "counter-sets-bad": device_slice(
                sharedCounters=[
                    *counter_sets * 2,
                    {"name": "empty"},
                    {"name": "camel", "counters": counters("copyEngines")},
                ]
            ),
            "counters-at-limit": device_slice(
                sharedCounters=[{"name": name, "counters": counters(*(f"c{i}" for i in range(16)))} for name in "ab"]
            ),
            "counters-over-limit": device_slice(
                sharedCounters=[{"name": name, "counters": counters(*(f"c{i}" for i in range(17)))} for name in "ab"]
            ),
            "policy-range": shared_memory(default="10Gi", validRange={"min": "10Gi", "max": "80Gi", "step": "10Gi"}),
            "policy-on-exclusive-device": shared_memory(multiple=None, default="10Gi"),
            "policy-default-off-step": shared_memory(default="15Gi", validRange={"min": "10Gi", "step": "10Gi"}),
            "policy-values-bad": shared_memory(default="5Gi", validValues=["20Gi", "10Gi", "90Gi"]),
        },
    )


def container(name="main", **resources):
    return {"name": name, "image": "app:1", "resources": resources}


def pod(**spec):
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "p", "namespace": "default"},
        "spec": {"containers": [container()], **spec},
    }


def resources(**fields):
    return pod(containers=[container(**fields)])


def affinity(required=None, preferred=None, kind="nodeAffinity"):
    return pod(
        affinity={
            kind: present(
                requiredDuringSchedulingIgnoredDuringExecution=required,
                preferredDuringSchedulingIgnoredDuringExecution=preferred,
            )
        }
    )


def spread(**fields):
    return present(**{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule", **fields})


def pod_cases():
    app, own_claim = {"matchLabels": {"app": "web"}}, {"name": "gpu", "resourceClaimName": "c"}
    yield from creates(
        V1,
        "pod",
        {
            "names-at-limits": metadata(
                pod(containers=[container("c" * 63)]),
                name="a" * 253,
                labels={"example.com/" + "k" * 63: "v" * 63, "empty": ""},
            ),
            "name-and-labels-bad": metadata(
                pod(nodeSelector={"zone": "eu west"}), name="Trainer", labels={"k": "v" * 64}
            ),
            "no-containers": pod(containers=[]),
            "container-names-bad": pod(
                containers=[container(), container(), container("side.car")], initContainers=[container()]
            ),
            "resources": resources(
                requests={"cpu": "0.5", "memory": "1Gi"},
                limits={"cpu": 2, "example.com/gpu": "1", "hugepages-2Mi": "4Mi"},
            ),
            "request-above-limit": resources(requests={"memory": "1Gi"}, limits={"memory": "1G"}),
            "request-negative": resources(requests={"cpu": "-1"}),
            "resource-name-unqualified": resources(limits={"gpu": "1"}),
            "extended-resource-without-limit": resources(requests={"example.com/gpu": "1"}),
            "extended-resource-request-equals-limit": resources(
                requests={"example.com/gpu": "2"}, limits={"example.com/gpu": "2000m"}
            ),
            "device-class-as-resource": resources(limits={f"deviceclass.resource.kubernetes.io/{GPU}": "1"}),
            "extended-resource-fraction": resources(limits={"example.com/gpu": "500m"}),
            "huge-pages-alone": resources(limits={"hugepages-2Mi": "3Mi"}),
            "pod-level-below-containers": pod(
                containers=[container(requests={"cpu": "2"})], resources={"requests": {"cpu": "1"}}
            ),
            "claims": pod(
                containers=[container(claims=[{"name": "gpu", "request": "a"}, {"name": "gpu", "request": "b"}])],
                resourceClaims=[own_claim, {"name": "unused", "resourceClaimTemplateName": "t"}],
            ),
            "claim-not-declared": resources(claims=[{"name": "gpu"}]),
            "claim-used-twice": pod(
                containers=[container(claims=[{"name": "gpu"}, {"name": "gpu", "request": "a"}])],
                resourceClaims=[own_claim],
            ),
            "claim-sources-bad": pod(
                resourceClaims=[{"name": "none"}, {**own_claim, "resourceClaimTemplateName": "t"}, own_claim]
            ),
            "node-affinity": affinity(
                terms(requirement("zone", "NotIn", "a"), requirement("cores", "Gt", "8")),
                [{"weight": 100, "preference": {}}],
            ),
            "node-affinity-no-terms": affinity({"nodeSelectorTerms": []}, [{"weight": 0, "preference": {}}]),
            "node-affinity-operators-bad": affinity(
                terms(
                    requirement("a", "In"),
                    requirement("b", "Exists", "x"),
                    requirement("c", "Gt", "1", "2"),
                    requirement("d", "Equals", "x"),
                )
            ),
            "node-affinity-gt-not-a-number": affinity(terms(requirement("cores", "Gt", "many"))),
            "node-affinity-two-node-names": affinity(on_nodes("n1", "n2")),
            "anti-affinity": affinity(
                [{"labelSelector": app, "topologyKey": "zone", "namespaceSelector": {}}], kind="podAntiAffinity"
            ),
            "anti-affinity-without-topology-key": affinity([{"labelSelector": app}], kind="podAntiAffinity"),
            "tolerations": pod(
                tolerations=[
                    {"operator": "Exists"},
                    {"key": "k", "value": "v", "effect": "NoExecute", "tolerationSeconds": 60},
                ]
            ),
            "tolerations-bad": pod(
                tolerations=[
                    {"value": "v"},
                    {"key": "k", "operator": "Exists", "value": "v"},
                    {"key": "k", "effect": "Never"},
                    {"key": "k", "effect": "NoSchedule", "tolerationSeconds": 60},
                ]
            ),
            "spread": pod(
                topologySpreadConstraints=[
                    spread(labelSelector=app, minDomains=2, nodeTaintsPolicy="Honor"),
                    spread(whenUnsatisfiable="ScheduleAnyway"),
                ]
            ),
            "spread-bad": pod(
                topologySpreadConstraints=[
                    spread(maxSkew=0, topologyKey=None, whenUnsatisfiable=None),
                    spread(),
                    spread(maxSkew=2),
                ]
            ),
        },
    )


def older_claim_cases():
    for api in (V1ALPHA3, V1BETA1, V1BETA2):
        yield from creates(
            api,
            "claim",
            {
                "plain": api.claim(
                    "c", api.request("gpu", 'device.driver != ""', count=2), constraints=[{"matchAttribute": NUMA}]
                ),
                "bad-requests": api.claim("c", api.request("gpu", "1", count=-1), api.request("gpu", of=None)),
                "cel-six-loops": selecting(nested_loops(6), api),
            },
        )
    yield Case("claim-on-1.34", V1, V1BETA1.claim("c", V1BETA1.request("gpu", allocationMode="All", count=1)))


def cases():
    for group in (
        v1alpha2_cases,
        claim_cases,
        status_cases,
        class_and_template_cases,
        slice_cases,
        pod_cases,
        older_claim_cases,
    ):
        yield from group()


if __name__ == "__main__":
    record(cases(), CASES / "validation.jsonl.gz")
