"""check_draft, and the command that validates files."""

import json
import subprocess
import sys

from click.testing import CliRunner

from planner.cli.main import stowplan
from planner.kube.validation import check_draft
from planner.kube.validation import draft as draft_module
from tests.fleet.hubs import placement
from tests.validation.objects import DRIVER, claim, dra, merged, pod, selecting


def found(draft, version=(1, 34), existing=None):
    return [(f.index, f.severity, f.field, f.reason) for f in check_draft(draft, version, existing)]


def using(name, claim_name):
    return pod(name=name, resourceClaims=[{"name": "gpu", "resourceClaimName": claim_name}])


def test_warnings_do_not_refuse_a_draft():
    draft = [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}},
        pod({"requests": {"memory": "512m"}}),
        pod(containers=[{"name": "main"}]),
        selecting("(" * 40 + "true" + ")" * 40),
        {"apiVersion": "cluster.open-cluster-management.io/v1beta1", "kind": "Placement"},
        {"apiVersion": "stowplan/v1", "kind": "Changes"},
    ]
    assert [(index, severity, reason) for index, severity, _, reason in found(draft)] == [
        (0, "warning", "SkippedKind"),
        (1, "warning", "SuspiciousQuantity"),
        (2, "warning", "FieldValueRequired"),
        (3, "warning", "UnsupportedExpression"),
    ]


def test_version_that_the_release_does_not_serve():
    assert found([claim()], (1, 32)) == [(0, "warning", "apiVersion", "NotServed")]


def test_editing_a_claim_of_the_snapshot_names_what_changed():
    request = {"name": "gpu", "deviceClassName": DRIVER, "allocationMode": "ExactCount", "count": 1}
    stored = dra("ResourceClaim", "v1beta1", spec={"devices": {"requests": [request]}})
    existing = {("ResourceClaim", "x", "default"): stored}
    assert check_draft([claim()], (1, 34), lambda *key: existing.get(key)) == []
    [finding] = check_draft([claim(count=2)], (1, 34), lambda *key: existing.get(key))
    assert (finding.severity, finding.field) == ("error", "spec")
    assert "immutable; changed: spec.devices.requests[0].exactly.count" in finding.message
    elsewhere = merged(claim(count=2), {"metadata": {"namespace": "other"}})
    assert check_draft([elsewhere], (1, 34), lambda *key: existing.get(key)) == []


def test_each_of_several_like_claims_is_warned_of_admin_access():
    plain = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}}
    draft = [merged(claim(adminAccess=True), {"metadata": {"name": name}}) for name in "ab"]
    warned = found([claim(), *draft, plain], existing=lambda *key: None)
    assert [(index, field) for index, _, field, _ in warned] == [
        (index, "spec.devices.requests[0].adminAccess") for index in (1, 2)
    ]


def test_objects_that_differ_only_in_names_are_validated_once(monkeypatch):
    examined, examine = [], draft_module.examine
    monkeypatch.setattr(draft_module, "examine", lambda obj, *rest: examined.append(obj) or examine(obj, *rest))
    draft = [using(f"p{number}", f"c{number}") for number in range(50)] + [using("Bad", "c"), using("p", "Bad")]
    assert [(index, field) for index, _, field, _ in found(draft)] == [
        (50, "metadata.name"),
        (51, "spec.resourceClaims[0].resourceClaimName"),
    ]
    assert len(examined) == 3


def test_cel_is_not_loaded_without_an_expression():
    script = f"""import sys
from planner.kube.validation import check_draft
assert check_draft({[claim(), pod()]!r}, (1, 34)) == []
assert not [name for name in sys.modules if name.startswith(("cel_expr", "planner.kube.cel", "django"))]"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def run(tmp_path, *options, **files):
    for name, text in files.items():
        (tmp_path / f"{name}.yaml").write_text(text if isinstance(text, str) else json.dumps(text))
    old = ["--old", str(tmp_path / "old.yaml")] if "old" in files else []
    return CliRunner().invoke(stowplan, ["validate", "-f", str(tmp_path / "new.yaml"), *old, *options])


def test_command_gives_lines_across_documents(tmp_path):
    text = f"{json.dumps(claim())}\n---\napiVersion: v1\nkind: Pod\nmetadata: {{name: p}}\nspec:\n  container: []\n"
    result = run(tmp_path, new="---\n" + text)
    assert result.exit_code == 1
    assert 'new.yaml:8: Pod p: spec.container: unknown field "container"; did you mean "containers"?' in result.stdout
    assert result.stdout.endswith("1 error in 2 objects.\n")


def test_command_checks_updates_and_status(tmp_path):
    assert run(tmp_path, new=claim()).stdout == "No errors in 1 object.\n"
    answer = json.loads(run(tmp_path, "-o", "json", new=claim(count=2), old=claim()).stdout)
    assert (answer["valid"], [error["field"] for error in answer["errors"]]) == (False, ["spec"])
    reserved = claim() | {"status": {"reservedFor": [{"resource": "pods", "name": "p", "uid": "1"}]}}
    assert "status.reservedFor: Forbidden" in run(tmp_path, "--subresource", "status", new=reserved, old=claim()).stdout
    assert "metadata.namespace: Required" in run(tmp_path, "-n", "", new=claim()).stdout
    assert run(tmp_path, "--subresource", "status", new=claim()).exit_code == 2


def test_admin_access_needs_a_label_on_a_known_namespace():
    plain = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}}
    labelled = merged(plain, {"metadata": {"labels": {"resource.kubernetes.io/admin-access": "true"}}})

    def warnings(namespace, *more):
        return found(
            [claim(adminAccess=True), *more], existing=lambda kind, *_: namespace if kind == "Namespace" else None
        )

    assert warnings(plain) == [(0, "warning", "spec.devices.requests[0].adminAccess", "FieldValueForbidden")]
    assert warnings(None) == warnings(labelled) == warnings(plain, labelled) == []


def test_a_pod_is_judged_by_the_release_of_the_claims_beside_it(tmp_path):
    old_pod = pod(resourceClaims=[{"name": "gpu", "source": {"resourceClaimName": "x"}}])
    old_claim = dra("ResourceClaim", "v1alpha2", spec={"resourceClassName": "gpu"})
    assert run(tmp_path, new=old_pod).exit_code == 1
    assert run(tmp_path, new={"apiVersion": "v1", "kind": "List", "items": [old_pod, old_claim]}).exit_code == 0


def test_command_can_require_a_namespace(tmp_path):
    assert "metadata.namespace: Required value" in run(tmp_path, "-n", "", new=claim()).stdout


def test_command_checks_a_placement_as_a_hub_does(tmp_path):
    result = run(tmp_path, new=placement(numberOfCluster=1))
    assert result.exit_code == 1 and "did you mean numberOfClusters?" in result.stdout
    result = run(tmp_path, new=placement(count=1))
    assert (result.exit_code, result.stderr) == (0, "")
