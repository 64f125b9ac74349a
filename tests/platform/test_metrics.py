"""The Prometheus metrics."""

from prometheus_client.parser import text_string_to_metric_families

from planner.scenarios.models import Scenario


def test_metrics_cover_jobs_snapshots_devices_and_watched_scenarios(site, planner_api, viewer_api):
    name = 'a "quoted"\\name'
    Scenario.objects.update(watched=True, name=name)
    planner_api.post("/api/v1/runs/", {"scenario": site.scenario})
    response = viewer_api.get("/metrics", headers={"Accept": "text/plain;version=0.0.4"})
    samples = [sample for family in text_string_to_metric_families(response.text) for sample in family.samples]

    def total(metric, **labels):
        return sum(s.value for s in samples if s.name == f"stowplan_{metric}" and s.labels.items() >= labels.items())

    assert (total("jobs", state="succeeded"), total("jobs", state="queued")) == (2, 1)
    assert total("queue_wait_seconds", queue="runs") > 0 == total("queue_wait_seconds", queue="imports")
    assert total("snapshot_age_seconds", cluster="lab") > 0
    assert total("devices_free", cluster="lab", category="gpu", model="Example GPU") == 1
    assert total("watched_scenario", scenario=name, verdict="fits") == 1
