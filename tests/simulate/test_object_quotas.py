"""ResourceQuotas on the number of objects, and on the claims of the copies that `fit` counts."""

import pytest

from planner.engine.world import World
from planner.kube.objects import ObjectSet
from planner.questions import ask
from tests.support.build import GPU, claim, device, device_class, node, node_slice, obj, pod, workload
from tests.support.simulation import answer_for
from tests.support.workloads import job, live, quota, stateful_set, version

NODE = node("a", "64")
SETTINGS = obj("v1", "ConfigMap", "settings", "default")
BALANCER = obj("v1", "Service", "web", "default", spec={"type": "LoadBalancer", "ports": [{"port": 80}, {"port": 81}]})


@pytest.mark.parametrize(
    ("made", "resource", "hard", "used", "verdict"),
    [
        (job("j"), "count/jobs.batch", 3, 3, "does-not-fit"),
        (BALANCER, "services", 3, 3, "does-not-fit"),
        (BALANCER, "services.loadbalancers", 0, 0, "does-not-fit"),
        (BALANCER, "services.nodeports", 3, 2, "does-not-fit"),
        (BALANCER, "services.nodeports", 4, 2, "fits"),
        (SETTINGS, "configmaps", 3, 2, "fits"),
        (SETTINGS, "count/configmaps", 3, 3, "unknown"),
        (SETTINGS, "configmaps", 0, 0, "does-not-fit"),
        (obj("networking.k8s.io/v1", "Ingress", "i"), "count/ingresses.networking.k8s.io", 0, 0, "does-not-fit"),
    ],
)
def test_drafted_objects_are_counted(made, resource, hard, used, verdict):
    assert answer_for([NODE, quota({resource: hard}, {resource: used})], [made, pod("p")]).verdict == verdict


def test_an_object_that_exists_is_not_counted_again():
    full = quota({"configmaps": 1, "services": 1}, {"configmaps": 1, "services": 1})
    assert answer_for([NODE, full, BALANCER], [SETTINGS, BALANCER, pod("p")], base=[SETTINGS]).verdict == "fits"


@pytest.mark.parametrize(("hard", "status"), [(1, "stuck"), (2, "complete")])
def test_a_rollout_needs_quota_for_its_replica_set(hard, status):
    web = workload("web", 1)
    answer = answer_for([NODE, *live(web, "a"), quota({"count/replicasets.apps": hard})], [version(web, 2)])
    assert answer.rollouts[0].status == status


VOLUME = {"storageClassName": "s", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "10Gi"}}}
USER = pod("p", resourceClaims=[{"name": "g", "resourceClaimName": "c"}])


@pytest.mark.parametrize(
    ("draft", "hard", "count"),
    [
        ([job("j")], {"count/jobs.batch": 2}, 2),
        ([claim("c"), USER], {f"{GPU}.deviceclass.resource.k8s.io/devices": 2}, 2),
        ([claim("c"), USER], {f"{GPU}.deviceclass.resource.k8s.io/devices": 0}, 0),
        (
            [stateful_set("db", 2, volumeClaimTemplates=[{"metadata": {"name": "d"}, "spec": VOLUME}])],
            {"requests.storage": "70Gi"},
            3,
        ),
    ],
)
def test_fit_charges_each_copys_objects(draft, hard, count):
    storage = obj("storage.k8s.io/v1", "StorageClass", "s", provisioner="x/y", volumeBindingMode="WaitForFirstConsumer")
    snapshot = [NODE, storage, device_class(), node_slice("a", [device(f"g{n}") for n in range(8)]), quota(hard)]
    answer = ask("fit", World(ObjectSet(snapshot)), draft, {})
    assert (answer.count, answer.quota) == (count, "default/team")
