"""A file that cannot be used says where and why."""

import gzip
import json

import pytest

from planner.kube.errors import InputError
from planner.sources.files import parse_draft, read_draft, read_snapshot
from planner.sources.writing import dump_yaml
from tests.sources.support import DOCUMENTS, JSON, OBJECTS, YAML, named, read, refusal
from tests.support import build

POD = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no Kubernetes objects"),
        ("No resources found in default namespace.\n", "only this message: No resources found"),
        (
            "NAME   STATUS   ROLES    AGE\nn1     Ready    <none>   3d\n",
            "table output; run `kubectl get` with `-o yaml`",
        ),
        ("NAMESPACE   NAME   READY   NOMINATED NODE\nml   web   1/1   <none>\n", "table output"),
        (
            "Name:               n1\nRoles:              <none>\nLabels:   a=b\n",
            "`kubectl describe`; run `kubectl get`",
        ),
        ("n1   Ready    <none>   3d\nn2   Ready    <none>   3d\n", "table output, without its header"),
        ("NAME: web\nLAST DEPLOYED: Mon Jan  5\nMANIFEST:\n---\n" + POD, "use the output of `helm template`"),
        ("node/n1\nnode/n2\n", "-o name"),
        ("<!DOCTYPE html>\n<html></html>", "web page"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\r", "not a text file"),
        (gzip.compress(JSON.encode(), mtime=0)[:-40], "archive is truncated or damaged"),
        (b"PK\x03\x04 and no more", "archive is truncated or damaged"),
        ("just some words", "not a Kubernetes object"),
        ("apiVersion: v1\nkind: Config\nclusters: []\n", "this is a kubeconfig"),
        ("apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n", "only Secret"),
        (
            '{"kind": "Status", "apiVersion": "v1", "status": "Failure", "message": "nodes is forbidden"}',
            "is forbidden",
        ),
        (
            POD.replace("apiVersion", "apiversion"),
            "line 1: Pod web: apiVersion: is missing; the object has `apiversion`",
        ),
        (POD.replace("apiVersion: v1\n", ""), "add a line such as `apiVersion: v1`"),
        (POD.replace("kind: Pod", "kind: [Pod]"), "kind: must be text"),
        (POD.replace("web", "{{ .Release.Name }}"), "line 4: this is a template"),
        (POD + "{{- if .Values.on }}\nspec: {}\n", "line 5: this is a template"),
        (POD + "\tlabels: {}\n", "line 5: the line is indented with a tab"),
        (POD + "  labels: {a: 'b\n", "line 5: what starts here never ends"),
        (POD + "spec: {}\nspec: {}\n", "line 6: `spec` is written twice"),
        (POD + "spec: {overhead: {cpu: 1,5}}\n", "spec.overhead: a comma splits a quantity before 5"),
        (POD + "spec: *nowhere\n", "line 5: the alias *nowhere has no anchor"),
        (POD + "spec: {priority: .inf}\n", "line 5: .inf is not a number"),
        (POD + "---\n" + POD + "   labels: {}\n", "line 10: this is not valid YAML"),
        ('{"kind": "Pod",\n "apiVersion": "v1" "metadata": {}}', "line 2: this is not valid JSON"),
        (
            '{"kind": "Pod",\n  // a note\n "apiVersion": "v1"}',
            "line 2: this is not valid JSON: JSON cannot hold comments",
        ),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_the_cause_is_named(content, cause):
    message = str(refusal(content))
    assert message.startswith("cluster.yaml")
    assert cause in message


@pytest.mark.parametrize("text", [JSON, YAML], ids=["json", "yaml"])
def test_a_dump_cut_off_anywhere_is_called_truncated(text):
    for length in range(60, text.index("List") + 3, 37):
        message = str(refusal(text[:length]))
        assert "truncated" in message
        assert "kubectl get" in message


@pytest.mark.parametrize("text", [JSON, YAML], ids=["json", "yaml"])
def test_a_dump_that_has_lost_its_start_is_called_truncated(text):
    lines = text.splitlines(keepends=True)
    for first in range(3, len(lines) - 7):
        assert "its start is missing" in str(refusal("".join(lines[first:])))


@pytest.mark.parametrize("text", [JSON, YAML, DOCUMENTS], ids=["json", "yaml", "documents"])
def test_a_bad_field_names_file_line_object_and_field(text):
    text = "Warning: this line counts too\n" + text.replace("1Gi", "16GB")
    error = refusal(text)
    assert (error.source, error.obj) == ("cluster.yaml", "Pod default/web")
    assert error.field == "spec.containers[0].resources.requests[memory]"
    assert error.line == text[: text.index("16GB")].count("\n") + 1
    assert "did you mean 16Gi" in error.message


@pytest.mark.parametrize("text", [JSON, YAML, DOCUMENTS], ids=["json", "yaml", "documents"])
def test_a_draft_knows_the_line_of_each_field(text):
    lines = text.split("\n")
    node, *_, pod = parse_draft(text)
    assert "apiVersion" in lines[pod.line - 1] + lines[pod.line]
    assert "waiting" in lines[pod.line_of("metadata.name") - 1]
    assert "hostname" in lines[node.line_of("metadata.labels.kubernetes.io/hostname") - 1]
    assert node.line_of("metadata.labels[kubernetes.io/hostname]") == node.line_of(
        "metadata.labels.kubernetes.io/hostname"
    )
    assert pod.line_of("spec.containers[0].resources.absent[3].x") == pod.line_of("spec.containers[0].resources")


def test_a_broken_manifest_in_a_folder_is_not_skipped(tmp_path):
    (tmp_path / "good.json").write_text(JSON)
    (tmp_path / "pods.json").write_text(JSON[:300])
    with pytest.raises(InputError, match=r"pods\.json, line \d+: the file is truncated"):
        read_snapshot([tmp_path])


def test_a_missing_file_and_an_empty_draft(tmp_path):
    with pytest.raises(InputError, match=r"gone\.yaml: no such file or folder"):
        read_snapshot([tmp_path / "gone.yaml"])
    with pytest.raises(InputError, match="holds no Kubernetes objects"):
        read_draft([named("# nothing\n")])
    assert parse_draft("# nothing\n") == read_draft([]) == []


def node(cpu, resource_version=None):
    made = build.node("n1", cpu=cpu)
    made["metadata"] |= {"resourceVersion": resource_version} if resource_version else {}
    return made


def cpu_of(objects):
    return objects.get("Node", "n1")["status"]["allocatable"]["cpu"]


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_copies_the_newer_is_kept(order):
    objects = read(json.dumps([node("4", "99"), node("8", "100")][::order]))
    assert cpu_of(objects) == "8"
    assert "newer resourceVersion" in objects.notes[0].message


def test_copies_that_differ_are_refused_in_one_file_and_ordered_across_inputs():
    assert "Node n1: is twice in cluster.yaml, the copies differ" in str(refusal(json.dumps([node("4"), node("8")])))
    objects = read_snapshot([named(json.dumps(node("4")), "base"), named(json.dumps(node("8")), "edit")])
    assert cpu_of(objects) == "8"
    assert "in both base and edit" in objects.notes[0].message


def test_a_draft_keeps_copies_that_differ_and_repeated_changes():
    drafted = [node("4"), node("8"), node("4"), build.changes(), build.changes()]
    assert [document.obj for document in parse_draft(json.dumps(drafted))] == drafted


def test_millibytes_get_a_note_but_a_controllers_exact_value_does_not():
    objects = read(json.dumps([build.pod("typo", memory="512m"), build.pod("exact", memory="1288490188800m")]))
    assert [str(note) for note in objects.notes] == [
        "Pod default/typo: memory: 512m means 0.512 bytes; did you mean 512Mi?"
    ]


def test_a_refusal_that_kubectl_printed_records_the_kind_as_forbidden():
    line = (
        'Error from server (Forbidden): resourceclaims.resource.k8s.io is forbidden: User "me" cannot list resource '
        '"resourceclaims" in API group "resource.k8s.io" at the cluster scope\n'
    )
    objects = read(f"{JSON}\n{line}")
    assert objects.info.kinds == {"ResourceClaim": "forbidden"}
    assert [note.code for note in objects.notes] == ["kubectl-error"]


def test_a_near_miss_of_a_kind_gets_a_note_but_another_projects_kind_does_not():
    others = [build.obj("v1", "node", "n9"), build.obj("example.com/v1", "Job", "j")]
    objects = read(dump_yaml(OBJECTS + others))
    assert objects.skipped == {"node": 1, "Job": 1}
    assert [note.obj for note in objects.notes] == ["node n9"]


def test_every_shared_sample_is_read_or_refused_with_its_cause(shared):
    causes = {
        "4-pod-not-scheduled.yaml": "apiVersion: is missing",
        "pod-inline-aligned-gpus.yaml": "has `apiversion`",
        "machineinfo.json": "not a Kubernetes object.*`stowplan topology`",
    }
    paths = [path for path in (shared / "samples").rglob("*") if path.suffix in (".yaml", ".json")]
    assert len(paths) > 100
    for path in paths:
        if path.name in causes:
            with pytest.raises(InputError, match=causes[path.name]):
                read_draft([path])
            continue
        assert read_draft([path])
        try:
            read_snapshot([path])
        except InputError as error:
            is_placeholder = "k8s-api-fixtures" in path.parts and 'Value" is not one of' in error.message
            assert is_placeholder or "no objects of a kind that Stowplan reads" in error.message
