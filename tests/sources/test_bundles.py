"""Support bundles, Insights archives and kustomizations: folders whose layout says how to read them."""

import json
import os
from pathlib import Path

import pytest

from planner.kube.errors import InputError
from planner.library import World, ask
from planner.sources.files import parse_draft, read_draft, read_snapshot
from planner.sources.writing import dump_yaml
from tests.sources.support import named, read, refusal, tarred, zipped
from tests.support import build
from tests.support.programs import program
from tests.support.simulation import running

NODES, POD = [build.node("a"), build.node("b")], running("web", "a", "ReplicaSet/web")
NETWORK = build.obj("k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition", "fast", "default")
CUSTOM = "cluster-resources/custom-resources"


def bare(obj):
    return {key: value for key, value in obj.items() if key not in ("apiVersion", "kind")}


SUPPORT = {
    "version.yaml": "apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\nspec: {versionNumber: v1}\n",
    "cluster-info/cluster_version.json": '{"info": {}}',
    "cluster-resources/nodes.json": json.dumps({"kind": "NodeList", "apiVersion": "v1", "items": NODES}),
    "cluster-resources/pods/default.json": json.dumps([bare(POD)]),
    "cluster-resources/pods/logs/default/web/app.json": '{"kind": "log"',
    "cluster-resources/pods-errors.json": "null",
    "cluster-resources/custom-resource-definitions.json": '{"items": [{"metadata": {"name": "x"}, "spec": {}}]}',
    f"{CUSTOM}/disks.example.com/default.yaml": "- apiVersion: example.com/v1\n  kind: [",
    f"{CUSTOM}/network-attachment-definitions.k8s.cni.cncf.io/default.yaml": (
        dump_yaml([NETWORK]) + "  spec:\n    config: ***HIDDEN***:9000\n"
    ),
    "host-collectors/manifests/etcd.yaml": dump_yaml(build.pod("etcd")),
    "kots/app/kustomization.yaml": "resources: [a.yaml]",
}
INSIGHTS = {f"config/node/{node['metadata']['name']}.json": json.dumps(bare(node)) for node in NODES} | {
    "config/pod/default/web.json": json.dumps(bare(POD)),
    "config/clusteroperator/dns.json": '{"metadata": {"name": "dns"}, "spec": {}}',
}


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def moved_to(objects):
    return [pod.node for pod in ask("lose", World(objects), [], {"nodes": ["a"]}).pods]


@pytest.mark.parametrize(("files", "inner"), [(SUPPORT, "cluster-resources"), (INSIGHTS, "config")])
def test_a_bundle_is_read_in_every_packing(tmp_path, files, inner):
    nested = {f"./bundle-1/{name}": text for name, text in files.items()}
    for given in (written(tmp_path, files), tmp_path / inner, named(tarred(nested)), named(zipped(files))):
        objects = read_snapshot([given])
        assert (list(objects.pods), moved_to(objects)) == ([("default", "web")], ["b"])
        assert bool(objects.of("NetworkAttachmentDefinition")) == (files is SUPPORT)


def test_what_a_bundle_failed_to_collect_is_unknown():
    objects = read(tarred(SUPPORT | {"cluster-resources/pods-errors.json": '{"ml": "pods is forbidden"}'}))
    assert objects.info.kinds == {"DeviceClass": "unreadable", "Pod": "unreadable"}
    assert ask("simulate", World(objects), [build.pod("new")], {}).verdict == "unknown"


def test_an_insights_archive_lacks_most_pods_unless_a_dump_gives_them():
    archive = named(tarred(INSIGHTS | {"config/id": "0a1b"}))
    assert read_snapshot([archive]).info.forbidden("Pod") == ["Pod"]
    assert read_snapshot([archive, named(json.dumps(running("other", "b")))]).info.forbidden("Pod") == []


def test_a_bad_object_in_a_bundle_is_still_an_error():
    bad = json.dumps([build.node("a", memory="16GB")])
    assert "did you mean 16Gi" in str(refusal(tarred(SUPPORT | {"cluster-resources/nodes.json": bad})))
    hidden = json.dumps([build.node("***HIDDEN***")])
    assert "redactor" in str(refusal(tarred(SUPPORT | {"cluster-resources/nodes.json": hidden})))


APP = {
    "base/llm.yaml": dump_yaml(build.workload("llm", 1)),
    "base/kustomization.yaml": "resources: [llm.yaml]\n",
    "prod/kustomization.yaml": "resources: [../base]\nnamespace: ml\nreplicas: [{name: llm, count: 5}]\n",
}


@pytest.mark.parametrize("given", ["prod", "prod/kustomization.yaml"])
def test_a_kustomization_is_rendered_with_kubectl(tmp_path, monkeypatch, given):
    monkeypatch.setenv("PATH", str(Path(program("kubectl")).parent) + os.pathsep + os.defpath)
    (document,) = read_draft([written(tmp_path, APP) / given])
    assert (document.obj["metadata"]["namespace"], document.obj["spec"]["replicas"]) == ("ml", 5)
    (tmp_path / "base/llm.yaml").unlink()
    with pytest.raises(InputError, match=r"failed: .*llm\.yaml"):
        read_draft([tmp_path / given])


def test_where_it_cannot_be_rendered_the_command_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    written(tmp_path, APP)
    packed = [named(tarred(APP)), named(zipped(APP)), named("namespace: ml", "kustomization.yaml")]
    for given in (tmp_path / "prod", tmp_path, *packed):
        with pytest.raises(InputError, match="kubectl kustomize"):
            read_draft([given])
    for text in (APP["prod/kustomization.yaml"], "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization"):
        with pytest.raises(InputError, match="kubectl kustomize"):
            parse_draft(text)


def test_fluxs_kustomization_is_an_ordinary_object():
    assert len(parse_draft(dump_yaml(build.obj("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "app")))) == 1
