"""Places outside a container where clusters keep env values, arguments and passwords."""

import json

from planner.kube.objects import ObjectSet
from tests.support import build

SECRET = "hunter2"


def test_only_the_annotations_that_are_read_are_kept():
    kept = {"k8s.v1.cni.cncf.io/networks": '[{"name": "sriov"}]'}
    dropped = {
        "example.com/api-key": SECRET,
        "example.com/webhook": f"https://hooks.example.com/services/{SECRET}",
        "nginx.ingress.kubernetes.io/configuration-snippet": f"proxy_set_header Authorization 'Bearer {SECRET}';",
        "kubernetes.io/change-cause": f"kubectl set env deploy/web PASSWORD={SECRET}",
        "dapr.io/env": f"PASSWORD={SECRET}",
        "proxy.istio.io/config": f"proxyMetadata:\n  PASSWORD: {SECRET}",
        "ad.datadoghq.com/db.checks": json.dumps({"password": SECRET}),
    }
    pod, deployment = build.pod("p"), build.workload("web", 1)
    for holder in (pod, deployment, deployment["spec"]["template"]):
        holder["metadata"]["annotations"] = kept | dropped
    stored = list(ObjectSet([pod, deployment]))
    assert [obj["metadata"]["annotations"] for obj in stored] == [kept, kept]
    assert SECRET not in json.dumps(stored)


def test_mount_options_and_a_ray_clusters_password_are_dropped():
    mount = {"mountOptions": [f"password={SECRET}"]}
    ray = {"gcsFaultToleranceOptions": {"redisPassword": {"value": SECRET}}}
    stored = ObjectSet(
        [
            build.obj("v1", "PersistentVolume", "share", spec=mount),
            build.obj("storage.k8s.io/v1", "StorageClass", "smb", **mount),
            build.obj("ray.io/v1", "RayCluster", "ray", spec=ray),
        ]
    )
    assert len(stored) == 3 and SECRET not in json.dumps(list(stored))
