"""The Queues page, a job's Why, the quota form and the metrics."""

from datetime import UTC, datetime

import pytest
import yaml

from planner.scenarios import services
from planner.scenarios.models import Run, Scenario
from planner.server.metrics import exposition
from tests.queues import build
from tests.support.build import node, pod
from tests.support.snapshots import stored

pytestmark = pytest.mark.django_db

FORM = {"nominalQuota-0": "1k", "nominalQuota-1": "10Ti", "nominalQuota-2": "16"}


@pytest.fixture
def snapshot():
    return stored(build.lent_out(), taken_at=datetime(2026, 1, 1, 2, 3, tzinfo=UTC))


def test_the_overview_and_the_metrics_count_waiting_jobs(viewer_client, snapshot):
    assert f'href="/snapshots/{snapshot.pk}/queues/"' in viewer_client.get(f"/snapshots/{snapshot.pk}/").text
    metrics = exposition().decode()
    assert 'stowplan_waiting_jobs{cluster="c",cluster_queue="research"} 1.0' in metrics
    assert 'stowplan_longest_wait_seconds{cluster="c",cluster_queue="research"} 7200.0' in metrics


def test_a_cluster_without_kueue_has_no_link_and_an_empty_page(viewer_client):
    plain = stored([node("n1")])
    assert "/queues/" not in viewer_client.get(f"/snapshots/{plain.pk}/").text
    assert "No queues" in viewer_client.get(f"/snapshots/{plain.pk}/queues/").text


def test_the_page_lists_searches_and_explains(viewer_client, snapshot):
    route = f"/snapshots/{snapshot.pk}/queues/"
    page = viewer_client.get(route).text
    assert "8 GPUs short" in page
    assert "2 hours" in page
    assert "research/train" not in viewer_client.get(route + "?q=other").text
    assert "research,train,research,1" in viewer_client.get(route + "?format=csv").text
    why = viewer_client.get(route + "jobs/research/train/").text
    assert "8 more GPUs in research (h100) admits it, and evicts nothing." in why
    assert viewer_client.get(route + "jobs/speech/asr/").status_code == 404


def test_the_form_drafts_the_queue_with_only_that_change(planner_client, snapshot):
    route = f"/snapshots/{snapshot.pk}/queues/quota/ClusterQueue/research/"
    assert 'value="24"' in planner_client.get(route + "?more=h100+nvidia.com/gpu+8").text
    assert planner_client.post(route, FORM | {"nominalQuota-2": " 24 "}).status_code == 302
    scenario = Scenario.objects.get()
    assert scenario.name == "What if research had a nominal quota of 24 nvidia.com/gpu?"
    assert yaml.safe_load(scenario.draft) == build.cluster_queue("research", "24", cohortName="all")


def test_a_viewer_may_ask_and_saves_nothing(viewer_client, snapshot):
    viewer_client.post(f"/snapshots/{snapshot.pk}/queues/quota/ClusterQueue/research/", FORM | {"lendingLimit-2": "0"})
    assert Run.objects.get().scenario is None


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({}, "Nothing is changed"),
        ({"nominalQuota-2": "1,024"}, "leave out the separators"),
        ({"nominalQuota-2": "-1"}, "cannot be negative"),
        ({"nominalQuota-1": "512"}, "as in 512Gi"),
        ({"lendingLimit-2": "17"}, "cannot lend more"),
    ],
)
def test_the_form_refuses_a_slip_and_keeps_what_was_typed(planner_client, snapshot, typed, words):
    response = planner_client.post(f"/snapshots/{snapshot.pk}/queues/quota/ClusterQueue/research/", FORM | typed)
    assert response.status_code == 422
    assert words in response.text
    assert all(f'value="{value}"' in response.text for value in typed.values())
    assert not Run.objects.exists()


def test_jobs_that_were_waiting_already_take_one_line(planner_client, snapshot, run_jobs):
    draft = yaml.safe_dump(pod("small"))
    run = services.start_run(services.create_scenario("small", snapshot, draft))
    run_jobs()
    page = planner_client.get(run.get_absolute_url()).text
    assert ("research/train" in page, "Also show the 1 job that was waiting already" in page) == (False, True)
    assert "research/train" in planner_client.get(run.get_absolute_url() + "?queued=1").text
