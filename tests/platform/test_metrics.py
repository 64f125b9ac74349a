"""The metrics, a real Prometheus that scrapes them, and the alert rules and the dashboard that read them."""

import json
import re
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
import requests
import yaml
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from deploy.render import CHART
from planner.inventory import services as inventory
from planner.kube.objects import ObjectSet, SnapshotInfo
from planner.scenarios import shapes
from planner.scenarios.models import FAILED, Scenario
from planner.server.metrics import exposition
from tests.support.programs import free_port, program
from tests.support.server import wait_until
from tests.support.services import listening

ALERTS, DASHBOARD = CHART / "files/alerts.yaml", CHART / "files/dashboard.json"


def values(metric, label):
    families = text_string_to_metric_families(exposition().decode())
    return {
        s.labels[label]: s.value for family in families if family.name == f"stowplan_{metric}" for s in family.samples
    }


def gpu_pod(name, node=None):
    resources = {"limits": {"nvidia.com/gpu": "1"}}
    spec = {"containers": [{"name": "main", "image": "app", "resources": resources}]} | (
        {"nodeName": node} if node else {}
    )
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "default"}, "spec": spec}


def gpu_node(name):
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"cloud.google.com/gke-nodepool": "h100"}},
        "spec": {"unschedulable": name == "cordoned"},
        "status": {"allocatable": {"cpu": "8", "memory": "8Gi", "pods": "110", "nvidia.com/gpu": "4"}},
    }


def test_metrics_cover_jobs_snapshots_devices_and_watched_scenarios(site, planner_api, viewer_api):
    name = 'a "quoted"\\name'
    Scenario.objects.update(watched=True, name=name)
    planner_api.post("/api/v1/runs/", {"scenario": site.scenario})
    response = viewer_api.get("/metrics", headers={"Accept": "text/plain;version=0.0.4"})
    samples = [sample for family in text_string_to_metric_families(response.text) for sample in family.samples]

    def total(metric, **labels):
        return sum(s.value for s in samples if s.name == f"stowplan_{metric}" and s.labels.items() >= labels.items())

    assert [total("jobs", kind="run", state=state) for state in ("succeeded", "queued")] == [1, 1]
    assert total("queue_wait_seconds", queue="runs") > 0 == total("queue_wait_seconds", queue="imports")
    assert total("snapshot_age_seconds", cluster="lab") > 0
    assert total("devices_free", cluster="lab", category="gpu", model="Example GPU") == 1
    assert total("watched_scenario", scenario=name, verdict="fits") == 1


def test_a_watch_shows_no_outdated_verdict(site):
    Scenario.objects.update(watched=True)
    scenario = Scenario.objects.get()
    scenario.draft += "\n# edited"
    scenario.save()
    assert values("watched_scenario", "verdict") == {"none": 1}
    scenario.changes.create(verdict=FAILED, previous_verdict="fits")
    assert values("watched_scenario", "verdict") == {"failed": 1}


def test_pools_and_shapes(run_jobs):
    def take(objects, days_ago):
        inventory.commit(inventory.prepare_snapshot(objects), cluster, taken_at=now - timedelta(days=days_ago))
        cluster.refresh_from_db()

    cluster, now, nodes = inventory.ensure_cluster("prod"), timezone.now(), list(map(gpu_node, ("a", "b", "cordoned")))
    for used in (1, 2, 3):
        take(ObjectSet([*nodes, *(gpu_pod(f"pod-{n}", "a") for n in range(used))]), days_ago=4 - used)
    shapes.save_shape(cluster, "one GPU", json.dumps(gpu_pod("next")))
    run_jobs()
    names = ("devices", "devices_free", "free_nodes", "days_until_full")
    assert [values(f"pool_{name}", "pool") for name in names] == [{"h100": 12}, {"h100": 5}, {"h100": 1}, {"h100": 9}]
    assert (values("shape_headroom", "shape"), values("shape_headroom_exact", "shape")) == (
        {"one GPU": 5},
        {"one GPU": 1},
    )

    hidden = ObjectSet(nodes)
    hidden.info = SnapshotInfo(kinds={"Pod": "forbidden"})
    take(hidden, days_ago=0)
    assert [values(f"pool_{name}", "pool") for name in names] == [{"h100": 12}, {}, {}, {}]


def test_the_alert_rules():
    command = [program("promtool"), "test", "rules", Path(__file__).with_name("alerts_test.yaml")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.django_db
def test_the_rules_and_the_dashboard_name_only_metrics_that_exist():
    served = {family.name for family in text_string_to_metric_families(exposition().decode())}
    assert set(re.findall(r"stowplan_\w+", ALERTS.read_text() + DASHBOARD.read_text())) <= served


def test_a_scrape_needs_no_known_host_and_no_https(viewer_api, client, settings):
    settings.SECURE_SSL_REDIRECT, settings.SECURE_REDIRECT_EXEMPT = True, ["^metrics$"]
    for host in ("10.1.2.3:8000", "stowplan.stowplan.svc:8000", "stowplan.stowplan"):
        assert viewer_api.get("/metrics", headers={"Host": host}).status_code == 200
        assert client.get("/metrics", headers={"Host": host, "Authorization": "Bearer no"}).status_code == 401


def test_prometheus_scrapes_the_demo_and_answers_each_panel(server, tmp_path):
    def ask(query):
        answer = requests.get(f"http://127.0.0.1:{port}/api/v1/query", {"query": query.replace("$cluster", ".*")})
        assert answer.status_code in (200, 503), answer.text
        return answer.ok and answer.json()["data"]["result"]

    job = {
        "job_name": "stowplan",
        "scrape_interval": "3s",
        "authorization": {"credentials": server.token("viewer")},
        # Another spelling of 127.0.0.1, which like a pod's address is not among the server's hosts.
        "static_configs": [{"targets": [f"[::ffff:127.0.0.1]:{server.port}"]}],
    }
    port, config = free_port(), tmp_path / "prometheus.yml"
    config.write_text(yaml.dump({"scrape_configs": [job], "rule_files": [str(ALERTS)]}))
    options = [f"--config.file={config}", f"--storage.tsdb.path={tmp_path}", f"--web.listen-address=127.0.0.1:{port}"]
    with listening([program("prometheus"), *options], port):
        for panel in json.loads(DASHBOARD.read_text())["panels"]:
            wait_until(lambda panel=panel: ask(panel["targets"][0]["expr"]), panel["title"], timeout=60)
