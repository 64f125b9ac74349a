"""GPU-hours over a cluster's history."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from planner.engine.money import Price, PriceList
from planner.inventory import services as inventory
from planner.inventory.models import Cluster, Snapshot
from planner.kube.objects import ObjectSet
from planner.scenarios import prices, usage_history
from planner.scenarios.models import UsageSample
from tests.questions.hardware import plugin_node
from tests.questions.test_usage import gpu_pod

ROUTE = "/api/v1/clusters/c/usage/"


@pytest.fixture
def imported(db, run_jobs):
    """Takes, for each number of hours ago, the GPUs that each namespace held."""
    cluster, start = Cluster.objects.create(name="c"), timezone.now().replace(minute=0)

    def add(history):
        for hours, held in history.items():
            pods = [gpu_pod("p", gpus, name, "n", {"example.com/team": "all"}) for name, gpus in held.items()]
            prepared = inventory.prepare_snapshot(ObjectSet([plugin_node("n", 8, labels={"pool": "gpu"}), *pods]))
            snapshot = inventory.commit(prepared, cluster, origin=Snapshot.Origin.DEMO)
            Snapshot.objects.filter(pk=snapshot.pk).update(taken_at=start - timedelta(hours=hours))
        assert [job.error for job in run_jobs() if job.error] == []

    return add


def test_gpu_hours_outlive_their_snapshots_whatever_order_they_came_in(imported, viewer_api, viewer_client):
    imported({10: {"a": 4, "b": 2}, 30: {"a": 2}, 0: {"a": 4}, -0.5: {"a": 8}})
    assert UsageSample.objects.count() == 3
    for snapshot in Snapshot.objects.all():
        inventory.delete_snapshot(snapshot, None)
    found = viewer_api.get(ROUTE).json()
    # a: 20 hours at a mean of 3, and 10 at 4. b: 30 hours at a mean of 1.
    assert [(g["name"], g["gpu_hours"], g["peak_gpus"]) for g in found["groups"]] == [("a", 100, 4), ("b", 30, 2)]
    assert (found["hours"], found["gpu_hours"]) == (30, 130)
    assert viewer_api.get(ROUTE, {"by": "label:example.com/team"}).json()["groups"][0]["gpu_hours"] == 130
    assert "the samples have only namespace, queue" in viewer_api.get(ROUTE, {"by": "label:app"}).text
    assert "130 GPU-hours, in 30 hours" in viewer_client.get("/clusters/c/usage/").text
    assert "Total,130.0,4.33,6.0" in viewer_client.get("/clusters/c/usage/?format=csv").text


def test_a_long_gap_is_not_guessed_at(imported, viewer_api):
    imported({0: {"a": 1}, 2: {"a": 1}, 300: {"a": 8}})
    found = viewer_api.get(ROUTE).json()
    assert (found["gpu_hours"], found["hours"], found["uncounted_hours"]) == (2, 2, 298)


def test_earlier_snapshots_are_caught_up(imported, monkeypatch):
    monkeypatch.setattr(usage_history, "_A_JOB_TAKES", 2)
    imported({hours: {"a": 1} for hours in range(5)})
    assert UsageSample.objects.count() == 5


def test_gpu_hours_cost_their_share_of_a_nodes_price(imported, viewer_api, viewer_client):
    imported({0: {"a": 2}, 10: {"a": 2}})
    prices.save_list(Cluster.objects.get(), PriceList("EUR", "day", (Price(Decimal("527.04"), pool="gpu"),)), None)
    assert viewer_api.get(ROUTE).json()["groups"][0]["cost"] == "54.90"  # a quarter of 21.96 an hour, for 10 hours
    assert "54.90" in viewer_client.get("/clusters/c/usage/").text
    assert viewer_client.get("/clusters/c/usage/?format=csv").text.strip().endswith(",54.90")
