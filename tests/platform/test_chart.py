"""The Helm chart and the manifests rendered from it, on a real API server that has no nodes."""

import json
import subprocess

import pytest
import yaml

from deploy.render import CHART, chart_texts
from planner import __version__
from planner.cli.serve import serve
from tests.support.controlplane import ApiError, ControlPlane
from tests.support.programs import ROOT, program

EVERYTHING = {
    "url": "https://stowplan.example.com:8443",
    "image": {"repository": "registry.example.com/stowplan", "pullSecrets": ["registry"]},
    "settings": {"STOWPLAN_JOB_SECONDS": 1800, "STOWPLAN_OIDC_ADMIN_GROUPS": ["a: b", "c"], "STOWPLAN_DEBUG": False},
    "existingSecret": "mine",
    "extraSecrets": ["oidc"],
    "server": {
        "nodeSelector": {"pool": "system"},
        "tolerations": [{"operator": "Exists"}],
        "volumes": [{"name": "configs", "secret": {"secretName": "kubeconfigs"}}],
        "volumeMounts": [{"name": "configs", "mountPath": "/kubeconfigs"}],
        "serviceAccountAnnotations": {"example.com/role": "reader"},
    },
    "postgres": {"enabled": False, "urlSecret": {"name": "db-app", "key": "uri"}},
    "redis": {"enabled": False, "urlSecret": {"name": "mine"}},
    "ingress": {"enabled": True, "className": "nginx", "tlsSecret": "tls"},
    "reader": {"enabled": True},
    "collector": {"enabled": True, "cluster": "prod"},
    "monitoring": {"serviceMonitor": True, "alerts": True, "dashboard": True, "labels": {"release": "prometheus"}},
}


@pytest.fixture(scope="module")
def plane():
    with ControlPlane() as plane:
        for kind in ("ServiceMonitor", "PrometheusRule"):
            plane.create(operator_definition(kind))
        plane.kubectl("wait", "--for=condition=established", "crd", "--all")
        yield plane


def operator_definition(kind):
    group, plural = "monitoring.coreos.com", f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "names": {"kind": kind, "plural": plural},
            "scope": "Namespaced",
            "versions": versions,
        },
    }


def helm(plane, *arguments, values=None):
    command = [program("helm"), *arguments, *(["--values=-"] if values else [])]
    done = subprocess.run(command, env=plane.environment(), input=json.dumps(values), capture_output=True, text=True)
    assert done.returncode == 0 and "warning" not in done.stderr.lower(), done.stdout + done.stderr
    return done.stdout


def install(plane, namespace, values=None):
    labels = {"pod-security.kubernetes.io/warn": "restricted"}
    plane.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace, "labels": labels}})
    helm(plane, "lint", "--strict", CHART, values=values)
    helm(plane, "install", "planning", CHART, "-n", namespace, values=values)


def listed(plane, namespace, kinds):
    items = json.loads(plane.kubectl("get", kinds, "-n", namespace, "-o", "json"))["items"]
    return {item["metadata"]["name"].removeprefix("planning-"): item for item in items}


def container(workload):
    return workload["spec"]["template"]["spec"]["containers"][0]


def may(plane, account, *action):
    try:
        return bool(plane.kubectl("auth", "can-i", *action, f"--as=system:serviceaccount:{account}"))
    except ApiError:
        return False


def test_the_shipped_manifests_are_the_charts():
    for path, text in chart_texts(program("helm")).items():
        same = list(yaml.safe_load_all(path.read_text())) == list(yaml.safe_load_all(text))
        assert same, f"{path.name} is outdated: run python -m tests.support.derived"
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == __version__


def test_kustomize_meets_the_restricted_standard_and_the_readers_role_comes_and_goes_beside_it(plane):
    folder, role = ROOT / "deploy/kubernetes", ROOT / "deploy/clusterrole.yaml"
    plane.kubectl("apply", "--warnings-as-errors", "--validate=strict", "-k", folder)
    workloads = listed(plane, "stowplan", "deployments,statefulsets")
    assert set(workloads) == {"web", "worker", "beat", "postgres", "redis"}
    for part in ("web", "worker", "beat"):
        command, *arguments = container(workloads[part])["args"]
        assert (command, serve.make_context("serve", arguments).params["only"]) == ("serve", (part,))
        assert container(workloads[part])["image"].startswith("registry.example.com/")

    before = plane.kubectl("get", "-k", folder, "-o", "yaml")
    plane.apply(role)
    assert may(plane, "stowplan:stowplan", "list", "nodes")
    configz = ("stowplan:stowplan-reader", "get", "nodes", "--subresource=proxy")
    assert may(plane, "stowplan:stowplan-reader", "list", "nodes") and not may(plane, *configz)
    plane.apply(ROOT / "deploy/clusterrole-kubelet-config.yaml")
    assert may(plane, *configz)
    plane.kubectl("delete", "--wait=false", "-f", role)
    assert plane.kubectl("get", "-k", folder, "-o", "yaml") == before


def test_by_default_it_brings_its_servers_and_never_changes_or_loses_its_key(plane):
    install(plane, "plain")
    workloads, secret = (
        listed(plane, "plain", "deployments,statefulsets"),
        listed(plane, "plain", "secrets")["stowplan"],
    )
    assert len(workloads) == 5
    for service in listed(plane, "plain", "services").values():
        selector = service["spec"]["selector"].items()
        assert (
            sum(selector <= each["spec"]["template"]["metadata"]["labels"].items() for each in workloads.values()) == 1
        )
    assert "@planning-stowplan-postgres/" in listed(plane, "plain", "configmaps")["stowplan"]["data"]["DATABASE_URL"]
    assert not may(plane, "plain:planning-stowplan", "list", "nodes")

    helm(plane, "upgrade", "planning", CHART, "-n", "plain", "--set=worker.replicas=3")
    rendered_again = helm(plane, "template", "planning", CHART, "--show-only=templates/secret.yaml")
    with pytest.raises(ApiError, match="immutable"):
        plane.kubectl("apply", "-n", "plain", "-f", "-", stdin=rendered_again)
    helm(plane, "uninstall", "planning", "-n", "plain")
    assert listed(plane, "plain", "secrets")["stowplan"]["data"] == secret["data"]


def test_with_every_option(plane):
    install(plane, "full", EVERYTHING)
    workloads = listed(plane, "full", "deployments,statefulsets")
    assert set(workloads) == {"stowplan-web", "stowplan-worker", "stowplan-beat"}
    variables = {
        each["name"]: each["valueFrom"]["secretKeyRef"] for each in container(workloads["stowplan-web"])["env"]
    }
    assert variables["DATABASE_URL"] == {"name": "db-app", "key": "uri"}
    assert variables["STOWPLAN_SECRET_KEY"]["name"] == "mine" and "stowplan" not in listed(plane, "full", "secrets")
    maps = listed(plane, "full", "configmaps")
    assert maps["stowplan"]["data"] == {
        "STOWPLAN_URL": EVERYTHING["url"],
        "STOWPLAN_JOB_SECONDS": "1800",
        "STOWPLAN_OIDC_ADMIN_GROUPS": "a: b,c",
        "STOWPLAN_DEBUG": "false",
    }
    assert maps["stowplan-dashboard"]["data"]["stowplan.json"] == (CHART / "files/dashboard.json").read_text()
    assert listed(plane, "full", "ingresses")["stowplan"]["spec"]["rules"][0]["host"] == "stowplan.example.com"
    watched = listed(plane, "full", "servicemonitors")["stowplan"]["spec"]["selector"]["matchLabels"]
    assert watched.items() <= listed(plane, "full", "services")["stowplan"]["metadata"]["labels"].items()
    rules = listed(plane, "full", "prometheusrules")["stowplan"]["spec"]
    assert rules == yaml.safe_load((CHART / "files/alerts.yaml").read_text())
    assert list(listed(plane, "stowplan-collector", "daemonsets")) == ["stowplan-collector"]
    actions = [("list", "resourceslices"), ("list", "secrets"), ("get", "nodes", "--subresource=proxy")]
    assert [may(plane, "full:planning-stowplan", *action) for action in actions] == [True, False, False]


def test_only_the_reader(plane):
    install(plane, "remote", {"server": {"enabled": False}, "reader": {"enabled": True, "kubeletConfig": True}})
    assert list(listed(plane, "remote", "deployments,services,serviceaccounts")) == ["stowplan"]
    assert may(plane, "remote:planning-stowplan", "get", "nodes", "--subresource=proxy")


@pytest.mark.parametrize(
    ("value", "named"),
    [
        ("postgres.enabled=false", "postgres.urlSecret.name"),
        ("redis.enabled=false", "redis.urlSecret.name"),
        ("ingress.enabled=true", "set url"),
        ("collector.enabled=true", "collector.cluster"),
    ],
)
def test_half_an_option_is_refused_by_name(plane, value, named):
    with pytest.raises(AssertionError, match=named):
        helm(plane, "template", CHART, "--set", value)
