"""`applied` against kubectl and a real API server: what is stored, whether pods are replaced, and what is refused."""

import copy
import json
from itertools import count

import pytest

from planner.kube.apply import applied
from planner.kube.errors import InputError
from planner.kube.kinds import dig
from planner.kube.objects import ObjectSet
from planner.kube.templates import DIGEST, essence, same_template, template_hash
from planner.kube.validation import validate
from tests.support import build
from tests.support.controlplane import ApiError, path_of

SECRET = "hunter2"
NAMES = (f"applied-{number}" for number in count())
POD = "spec.template.spec"
APP = f"{POD}.containers.0"


def changed(obj, changes):
    obj = copy.deepcopy(obj)
    for path, value in changes.items():
        *parents, last = (int(step) if step.isdigit() else step for step in path.split("."))
        holder = obj
        for step in parents:
            holder = holder[step] if isinstance(step, int) else holder.setdefault(step, {})
        holder.pop(last) if value is ... else holder.__setitem__(last, value)
    return obj


def manifest(kind):
    """With many of the fields that the API server gives defaults."""
    spec = build.pod_spec("0.5", "1024Mi", serviceAccountName="default", nodeSelector={"tier": "fast"})
    spec["volumes"] = [
        {"name": "scratch"},
        {"name": "keys", "secret": {"secretName": "keys"}},
        {"name": "host", "hostPath": {"path": "/data"}},
        {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}},
    ]
    spec["containers"][0] |= {
        "args": ["--model=a"],
        "env": [
            {"name": "PASSWORD", "value": SECRET},
            {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
            {"name": "CPUS", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
        ],
        "ports": [{"containerPort": 80}],
        "readinessProbe": {"httpGet": {"port": 80}},
        "livenessProbe": {"grpc": {"port": 81}, "initialDelaySeconds": 0},
        "volumeMounts": [{"name": "scratch", "mountPath": "/scratch", "readOnly": False}],
    }
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}}
    if kind in ("Pod", "PersistentVolumeClaim"):
        return build.obj("v1", kind, "web", "default", spec=spec if kind == "Pod" else claim)
    workload = changed(build.workload("web", 2 if kind != "DaemonSet" else None, kind), {POD: spec})
    if kind == "StatefulSet":
        workload["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
    if kind == "Job":
        template = workload["spec"]["template"] | {"spec": spec | {"restartPolicy": "Never"}}
        workload |= {"apiVersion": "batch/v1", "spec": {"completions": 3, "template": template}}
    return workload


HAND_SELECTOR = ["patch", "-p", '{"spec": {"template": {"spec": {"nodeSelector": {"held": "yes"}}}}}']
SIDECAR = [
    "patch",
    "-p",
    '{"spec": {"template": {"spec": {"containers": [{"name": "s", "image": "s", "args": ["x"]}]}}}}',
]
# The kind, what kubectl does to it by hand, and how the manifest changes.
CASES = {
    "unchanged": ("Deployment", [], {}),
    "defaults written out": ("Deployment", [], {f"{POD}.hostNetwork": False, f"{APP}.imagePullPolicy": "IfNotPresent"}),
    "pull policy": ("Deployment", [], {f"{APP}.imagePullPolicy": "Always"}),
    "arguments": ("Deployment", [], {f"{APP}.args": ["--model=b"]}),
    "env value": ("Deployment", [], {f"{APP}.env.0.value": "other"}),
    "env removed": ("Deployment", [], {f"{APP}.env": ...}),
    "checksum": ("Deployment", [], {"spec.template.metadata.annotations": {"checksum/config": "abc"}}),
    "another secret": ("Deployment", [], {f"{POD}.volumes.1.secret.secretName": "newer"}),
    "selector removed": ("Deployment", [], {f"{POD}.nodeSelector": ...}),
    "replicas removed": ("Deployment", [], {"spec.replicas": ...}),
    "hand selector stays": ("Deployment", HAND_SELECTOR, {}),
    "hand selector in a rollout": ("Deployment", HAND_SELECTOR, {f"{POD}.nodeSelector.tier": "slow"}),
    "hand selector goes with its map": ("Deployment", HAND_SELECTOR, {f"{POD}.nodeSelector": ...}),
    "hand sidecar stays": ("Deployment", SIDECAR, {}),
    "hand env stays": ("Deployment", ["set", "env", "DEBUG=1"], {}),
    "hand env is reverted": ("Deployment", ["set", "env", "PASSWORD=other"], {}),
    "hand env is adopted": ("Deployment", ["set", "env", "PASSWORD=other"], {f"{APP}.env.0.value": "other"}),
    "restart stays": ("Deployment", ["rollout", "restart"], {}),
    "scale is reverted": ("Deployment", ["scale", "--replicas=5"], {}),
    "selector": ("Deployment", [], {"spec.selector.matchLabels.v": "2", "spec.template.metadata.labels.v": "2"}),
    "daemons unchanged": ("DaemonSet", [], {}),
    "set unchanged": ("StatefulSet", [], {}),
    "set scaled": ("StatefulSet", [], {"spec.replicas": 3}),
    "set's volumes": ("StatefulSet", [], {"spec.volumeClaimTemplates.0.spec.resources.requests.storage": "3Gi"}),
    "set's policy": ("StatefulSet", [], {"spec.podManagementPolicy": "Parallel"}),
    "job unchanged": ("Job", [], {}),
    "job's parallelism": ("Job", [], {"spec.parallelism": 2}),
    "job's completions": ("Job", [], {"spec.completions": 4}),
    "job's arguments": ("Job", [], {f"{APP}.args": ["--model=b"]}),
    "pod unchanged": ("Pod", [], {}),
    "pod's image": ("Pod", [], {"spec.containers.0.image": "example.com/app:2"}),
    "pod's requests": ("Pod", [], {"spec.containers.0.resources.requests.cpu": "2"}),
    "pod's selector removed": ("Pod", [], {"spec.nodeSelector": ...}),
    "claim unchanged": ("PersistentVolumeClaim", [], {}),
    "claim's modes": ("PersistentVolumeClaim", [], {"spec.accessModes": ["ReadWriteMany"]}),
    "claim shrinks": ("PersistentVolumeClaim", [], {"spec.resources.requests.storage": "1Gi"}),
}


@pytest.fixture(scope="module")
def plane(control_plane):
    control_plane.create(build.obj("v1", "ServiceAccount", "default", "default"))
    return control_plane


def stored(obj):
    return next(iter(ObjectSet([obj])))


def send(plane, obj, *command):
    return json.loads(plane.kubectl(*command, "-f", "-", "-o", "json", "--show-managed-fields", stdin=json.dumps(obj)))


def agree(plane, kind, by_hand, changes, *command):
    first = changed(manifest(kind), {"metadata.name": next(NAMES)})
    before, draft = send(plane, first, *command), changed(first, changes)
    if by_hand:
        verb = by_hand[: 2 if by_hand[0] in ("set", "rollout") else 1]
        plane.kubectl(*verb, f"{kind}/{first['metadata']['name']}", *by_hand[len(verb) :])
        before = plane.request("GET", path_of(first))
    existing = stored(before)
    assert SECRET not in json.dumps(existing)
    try:
        after = send(plane, draft, *command)
    except ApiError:
        with pytest.raises(InputError, match=f"{kind} default/applied.*spec.*would refuse"):
            applied(existing, draft, ObjectSet())
        assert [error.field[:5] for error in validate(draft, (1, 34), before)] == ["spec."]
        return
    assert validate(draft, (1, 34), before) == []
    ours = applied(existing, draft, ObjectSet())
    assert (ours is existing) == (after["spec"] == before["spec"])
    if template := dig(ours, "spec", "template"):
        assert same_template(template, existing["spec"]["template"]) == (
            after["spec"]["template"] == before["spec"]["template"]
        )
        assert essence(template) == essence(stored(after)["spec"]["template"])
        assert ours["spec"].get("replicas", 1) == after["spec"].get("replicas", 1)


@pytest.mark.parametrize("case", CASES)
def test_as_kubectl_applies(plane, case):
    agree(plane, *CASES[case], "apply")


@pytest.mark.parametrize("case", ["unchanged", "arguments", "hand sidecar stays", "hand env stays", "set unchanged"])
def test_as_server_side_apply_does_without_the_annotation(plane, case):
    agree(plane, *CASES[case], "apply", "--server-side")


@pytest.mark.parametrize(("kind", "longest"), [("Job", 63), ("CronJob", 52)])
def test_the_longest_name_of_a_job(plane, kind, longest):
    job = manifest("Job")
    if kind == "CronJob":
        job |= {"kind": kind, "spec": {"schedule": "@daily", "jobTemplate": {"spec": job["spec"]}}}
    accepted, refused = (changed(job, {"metadata.name": "j" * length}) for length in (longest, longest + 1))
    send(plane, accepted, "apply")
    assert validate(accepted, (1, 34)) == []
    [error] = validate(refused, (1, 34))
    with pytest.raises(ApiError, match=f"{error.field}: Invalid value"):
        send(plane, refused, "apply")


def test_without_a_record_the_draft_is_whole_but_for_its_count_and_a_restart():
    restarted = {"spec.template.metadata.annotations": {"kubectl.kubernetes.io/restartedAt": "2026-01-01T00:00:00Z"}}
    existing = stored(changed(manifest("Deployment"), restarted))
    draft = changed(manifest("Deployment"), {"spec.replicas": ...})
    assert applied(existing, draft, ObjectSet()) is existing
    result = applied(existing, changed(draft, {f"{POD}.nodeSelector": ...}), ObjectSet())
    assert (result["spec"]["replicas"], dig(result, *POD.split("."), "nodeSelector")) == (2, None)


def test_a_workloads_copies_of_a_template_share_its_salt_and_no_other_workload_does():
    deployment = manifest("Deployment")
    owner = {"metadata.name": "web-1", "metadata.ownerReferences": [{"name": "web", "controller": True}]}
    replica_set = changed(
        deployment, owner | {"kind": "ReplicaSet", "spec.template.metadata.labels.pod-template-hash": "1"}
    )
    patch = {"spec": {"template": deployment["spec"]["template"] | {"$patch": "replace"}}}
    revision = changed(build.obj("apps/v1", "ControllerRevision", "", "default", data=patch), owner)
    own, other = (stored(changed(deployment, {"metadata.name": name}))["spec"]["template"] for name in ("web", "api"))
    for template in (stored(replica_set)["spec"]["template"], stored(revision)["data"]["spec"]["template"]):
        assert same_template(own, template) and template_hash(own) == template_hash(template)
    assert template_hash(own) != template_hash(other)


def test_scrubbing_twice_keeps_the_digest_and_a_template_without_one_cannot_be_compared():
    once = stored(manifest("Deployment"))
    assert stored(once) == once
    template = once["spec"]["template"]
    older = copy.deepcopy(template)
    del older["metadata"]["annotations"][DIGEST]
    assert same_template(older, template) is None
    assert same_template(changed(older, {"spec.containers.0.image": "other"}), template) is False
