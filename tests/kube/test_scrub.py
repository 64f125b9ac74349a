"""Places outside a container where clusters keep env values, arguments and passwords."""

import json

from planner.kube.objects import ObjectSet
from tests.fleet import hubs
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


def test_volume_sources_device_config_and_plugin_arguments_keep_no_secret():
    opaque = [{"opaque": {"driver": build.GPU, "parameters": {"key": SECRET}}}]
    volumes = [
        {"name": "code", "gitRepo": {"repository": f"https://me:{SECRET}@git.example.com/code"}},
        {"name": "share", "csi": {"driver": "smb", "volumeAttributes": {"password": SECRET}}},
    ]
    allocated = {"allocation": {"devices": {"results": [], "config": opaque}}, "devices": [{"data": {"key": SECRET}}]}
    profile = {"pluginConfig": [{"name": "TargetLoadPacking", "args": {"metricProvider": {"token": SECRET}}}]}
    stored = ObjectSet(
        [
            build.pod("p", volumes=volumes),
            build.workload("web", 1, volumes=volumes),
            build.device_class(config=opaque),
            build.claim("c", config=opaque) | {"status": allocated},
            build.claim_template("t", config=opaque),
            {
                "apiVersion": "kubescheduler.config.k8s.io/v1",
                "kind": "KubeSchedulerConfiguration",
                "profiles": [profile],
            },
        ]
    )
    assert len(stored) == 6 and SECRET not in json.dumps(list(stored))


def test_a_placement_that_reads_a_withheld_annotation_is_unknown():
    member = hubs.cluster("east")
    member["metadata"]["annotations"] = {"owner": "platform", "token": SECRET}
    assert SECRET not in json.dumps(list(ObjectSet([member])))
    for key, state in (("owner", "satisfied"), ("token", "unknown")):
        placement = hubs.placement(cel=[f"managedCluster.metadata.annotations['{key}'] != ''"])
        assert hubs.run([*hubs.MAIN, member], placement).placements[0].state == state
