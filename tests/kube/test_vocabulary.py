import json

import pytest

from planner.kube import quantity
from planner.kube.errors import InputError
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod
from planner.kube.requests import pod_requests, qos_class
from tests.support.build import node, obj, pod, workload


@pytest.mark.parametrize(
    ("resource", "written", "count"),
    [
        ("cpu", "500m", 500),
        ("cpu", 0.1, 100),
        ("cpu", "100u", 1),
        ("memory", "1.5Gi", 1610612736),
        ("memory", "2e9", 2_000_000_000),
        ("memory", "512m", 1),
        ("memory", "1e100", 2**63 - 1),
    ],
)
def test_amounts_round_up_as_the_scheduler_does(resource, written, count):
    assert quantity.amount(resource, written) == count


@pytest.mark.parametrize(
    ("written", "advice"),
    [("1,5", "did you mean 1.5"), ("16GB", "16Gi"), ("1K", "1Ki"), ("NaN", "such as"), (True, "such as")],
)
def test_a_bad_quantity_gets_advice(written, advice):
    with pytest.raises(InputError, match=advice):
        quantity.parse(written)


def test_quantities_read_as_people_say_them():
    assert quantity.spoken("cpu", 3500) == "3.5 CPUs"
    assert quantity.spoken("cpu", 100_000) == "100 CPUs"
    assert quantity.spoken("memory", 80 * 2**30) == "80 GiB"


def container(cpu, **more):
    return {"name": "c", "resources": {"requests": {"cpu": cpu}}, **more}


def test_a_sidecar_counts_beside_later_init_containers_only():
    sidecar, init = container("200m", restartPolicy="Always"), container("1")
    spec = {"containers": [container("500m")], "overhead": {"cpu": "50m"}}
    assert pod_requests(spec | {"initContainers": [sidecar, init]}) == {"cpu": 1250}
    assert pod_requests(spec | {"initContainers": [init, sidecar]}) == {"cpu": 1050}


def test_pod_level_requests_replace_the_containers():
    spec = {"containers": [container("1")], "resources": {"requests": {"cpu": "3"}, "limits": {"memory": "1Gi"}}}
    assert pod_requests(spec) == {"cpu": 3000, "memory": 2**30}
    assert qos_class(spec) == "Burstable"


def test_a_pod_that_is_shrinking_still_holds_its_old_size():
    status = {"containerStatuses": [{"name": "app", "resources": {"requests": {"cpu": "4", "memory": "1Gi"}}}]}
    read = Pod.from_object(pod("p", cpu="1") | {"status": status})
    assert read.shape.requests["cpu"] == 4000
    assert Pod.from_object(read.to_object()).shape is read.shape


def test_pods_that_differ_only_in_name_node_and_token_volume_share_a_shape():
    def made(name):
        volumes = [{"name": f"kube-api-access-{name}", "projected": {}}]
        return Pod.from_object(pod(name, nodeName=name, volumes=volumes, labels={"app": "web"}))

    one, other = made("a"), made("b")
    assert one.shape is other.shape
    assert one.labels is other.labels


def test_nothing_sensitive_is_kept():
    secret = "hunter2"
    leaky = {
        "env": [{"name": "PASSWORD", "value": secret}],
        "args": [secret],
        "command": [secret],
        "livenessProbe": {"exec": {"command": [secret]}},
    }
    bare, deployment = pod("p", labels={"env": "prod"}), workload("web", 1)
    bare["spec"]["containers"][0] |= leaky
    bare["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": secret}
    deployment["spec"]["template"]["spec"]["containers"][0] |= leaky
    objects = ObjectSet([bare, deployment, obj("v1", "Secret", "s", data={"key": secret})])
    assert secret not in json.dumps(list(objects))
    assert objects.pods["default", "p"].labels == {"env": "prod"}
    assert objects.skipped == {"Secret": 1}


def test_the_version_comes_from_the_server_then_the_kubelets_then_the_api():
    info = {"apiVersion": "stowplan/v1", "kind": "SnapshotInfo", "serverVersion": "v1.33.2"}
    nodes = [node("a", version="v1.31.6-eks"), node("b", version="v1.32.0")]
    assert ObjectSet([info, *nodes]).kube_version() == ((1, 33), "")
    assert ObjectSet(nodes).kube_version() == ((1, 32), "")
    version, warning = ObjectSet([obj("resource.k8s.io/v1alpha3", "DeviceClass", "gpu")]).kube_version()
    assert version == (1, 31)
    assert "does not say" in warning
