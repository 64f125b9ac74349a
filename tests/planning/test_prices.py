"""Saved prices, and forecasts on the server."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.questions.hardware import PLUGIN_GPU, plugin_node
from tests.support.simulation import running
from tests.support.snapshots import stored

LIST = {
    "currency": "EUR",
    "period": "month",
    "prices": [{"pool": "cpu", "price": "10.98"}, {"pool": "gpu", "price": "900"}],
}


def put(client, snapshot, body):
    return client.put(f"/api/v1/clusters/{snapshot.cluster.name}/prices/", body, content_type="application/json")


def test_a_saved_list_prices_later_answers(snapshot, planner_client, viewer_client, answered):
    assert put(viewer_client, snapshot, LIST).status_code == 403
    assert put(planner_client, snapshot, LIST | {"currency": "eu"}).status_code == 400
    assert put(planner_client, snapshot, LIST).json() == LIST
    assert "10.98" in viewer_client.get(f"/clusters/{snapshot.cluster.name}/prices/").text
    run = answered(question="lose", action="removeNodes", nodes="c1, c2")
    assert run.summary.endswith("That saves 21.96 EUR a month.")
    assert "-21.96" in viewer_client.get(run.get_absolute_url()).text
    assert planner_client.delete(f"/api/v1/clusters/{snapshot.cluster.name}/prices/").status_code == 204
    assert "EUR" not in answered(question="lose", action="removeNodes", nodes="c1").summary


def holding(gpus):
    pods = [running(f"p{i}", "a", "ReplicaSet/serve", cpu="1", extra={PLUGIN_GPU: 1}) for i in range(gpus)]
    return [plugin_node("a", 8, labels={"pool": "gpu"}), *pods]


@pytest.mark.django_db
def test_a_forecast_can_follow_the_history(submit, run_jobs):
    from planner.scenarios.models import Run

    def ask(on, months=2):
        submit(
            on,
            question="forecast",
            forecast_basis="history",
            forecast_period="month",
            forecast_periods=months,
            **{"grow.gpu": "on"},
        )
        errors = [job.error for job in run_jobs() if job.error]
        return errors or Run.objects.first().result

    now = timezone.now()
    first = stored(holding(2), "growing", taken_at=now - timedelta(days=2 * 365 / 12))
    assert "too little history" in ask(first)[0]
    stored(holding(4), "growing", taken_at=now - timedelta(days=365 / 12))
    latest = stored(holding(8), "growing", taken_at=now)
    run_jobs()
    assert "365 days ahead takes 3 snapshots in which it holds GPUs, over 182 days" in ask(latest, months=12)[0]
    result = ask(latest)
    assert (result["growth"], [period["gpus_wanted"] for period in result["periods"]]) == (
        {"default": 100, "": 100},
        [16, 32],
    )


def test_the_moves_open_as_a_draft(db, submit, run_jobs, planner_client):
    from planner.scenarios.models import Run

    on = stored(
        [*holding(1), plugin_node("b", 8), running("q", "b", "ReplicaSet/serve", extra={PLUGIN_GPU: 1})], "moving"
    )
    submit(on, question="waste")
    run_jobs()
    link = f"snapshot={on.pk}&moves={Run.objects.first().pk}"
    assert link.replace("&", "&amp;") in planner_client.get(Run.objects.first().get_absolute_url()).text
    assert "cordon" in planner_client.get(f"/scenarios/new/?{link}").context["form"]["draft"].value()


def test_a_pod_can_ask_for_a_gpu_model(db, submit, run_jobs):
    from planner.scenarios.models import Run

    key = "nvidia.com/gpu.product"
    on = stored([plugin_node("a", 4, labels={key: "L4"}), plugin_node("b", 1, labels={key: "H100"})], "models")
    submit(on, question="fit", cpu="1", memory="1Gi", gpus=1, gpu_wanted=f"plugin:{key}=H100")
    run_jobs()
    assert Run.objects.first().result["nodes"] == {"b": 1}
