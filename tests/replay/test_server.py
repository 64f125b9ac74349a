"""Replays on a server: the Plan page, REST, the cluster's history and its saved shapes."""

from datetime import UTC, datetime, timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from planner.demo import gpu, queues
from planner.kube.versions import show_time
from planner.scenarios.models import Run
from planner.scenarios.shapes import save_shape
from planner.sources.writing import dump_yaml_documents
from tests.queues.build import GPU, flavor, gpu_node, job, team
from tests.replay.replaying import ONE_NODE, row, trace
from tests.support import build
from tests.support.simulation import running
from tests.support.snapshots import stored

A, START = gpu_node("a"), datetime(2026, 3, 1, tzinfo=UTC)


@pytest.fixture
def replays(planner_client, run_jobs):
    """Sends the form, and gives the page that it leads to once the runs are done."""

    def send(snapshot, text=None, client=planner_client, **fields):
        fields = {f"replay_{name}": value for name, value in fields.items()}
        fields |= {"replay_file": SimpleUploadedFile("q3.csv", text.encode())} if text else {}
        response = client.post(f"/snapshots/{snapshot.pk}/plan/", {"question": "replay"} | fields)
        assert [job.error for job in run_jobs() if job.error] == []
        return client.get(response.url) if response.status_code == 302 else response

    return send


def at(hours):
    return show_time(START + timedelta(hours=hours))


def pod_of(name, submitted, started=None):
    made = running(
        f"{name}-0", "a" if started is not None else "", f"Job/{name}", extra={GPU: "8"}, restartPolicy="Never"
    )
    made["metadata"]["creationTimestamp"] = at(submitted)
    return made | {
        "status": {"phase": "Pending"} if started is None else {"phase": "Running", "startTime": at(started)}
    }


def times(run):
    return {job["name"]: (job["submit"] / 3600, job["start"] / 3600, job["end"] / 3600) for job in run.result["jobs"]}


def test_more_nodes_and_quota_are_set_beside_the_cluster_as_it_is(replays, planner_api):
    snapshot = stored([A, flavor(), *team("ml", 8)])
    text = trace([row(name, namespace="ml", queue="main") for name in ("<one>", "two")])
    page = replays(snapshot, text, nodes=1, quota=8)
    said = "The mean wait falls from 50s (as it is) to 0s (with 1 more node and 8 more GPUs for ml)"
    assert said in page.text
    second, first = Run.objects.all()
    assert planner_api.get(f"/api/v1/runs/{first.pk}/compare/{second.pk}/").json()["summary"].startswith(said)
    assert "ml,Mean wait,seconds,50.0,0.0" in page.client.get(page.request["PATH_INFO"] + "?csv").text
    assert "&lt;one&gt;" in page.client.get(first.get_absolute_url()).text
    for address in (f"{first.get_absolute_url()}report/", first.scenario.get_absolute_url()):
        assert "How long would the jobs of q3.csv wait?" in page.client.get(address).text

    again = replays(snapshot, source="earlier", run=first.pk, packing="on")
    assert "Jobs wait just as long in both" in again.text


def test_a_viewer_may_replay_and_a_bad_file_is_named_with_its_line(replays, viewer_client):
    snapshot = stored([A])
    assert "The mean wait falls" in replays(snapshot, ONE_NODE, viewer_client, nodes=1).text
    assert "q3.csv, line 3: duration: " in replays(snapshot, ONE_NODE.replace(",50,", ",soon,")).text
    assert "Choose a file." in replays(snapshot).text
    assert "The cluster has no queue with a quota." in replays(snapshot, ONE_NODE, quota=8).text
    assert Run.objects.count() == 2


def test_the_history_is_a_trace(replays):
    done = job("done", "default") | {"status": {"startTime": at(0), "completionTime": at(1)}}
    done["metadata"] |= {"labels": {}, "creationTimestamp": at(0)}
    moments = {
        2: [done, pod_of("gone", 1, 1), pod_of("late", 1.5)],
        4: [done, pod_of("late", 1.5, 3)],
        7: [pod_of("late", 1.5, 3), pod_of("waits", 6)],
    }
    for hours, objects in moments.items():
        snapshot = stored([A, running("web", "a"), *objects], taken_at=START + timedelta(hours=hours))
    page = replays(snapshot, source="history", days=1)
    # `gone` was last seen at 2 and missed at 4, and `waits` takes the median of 1, 2 and 4 hours.
    assert times(Run.objects.get()) == {"done": (0, 0, 1), "gone": (1, 1, 3), "late": (1.5, 3, 7), "waits": (6, 7, 9)}
    assert "The trace is of the jobs seen in 3 snapshots" in page.text


@pytest.mark.parametrize("demo", [queues, gpu])
def test_the_demos_history_keeps_its_queues_topology_and_claims(demo, replays):
    cluster = demo.clusters()[0]
    replays(stored(min(cluster.snapshots, key=lambda each: each.age).objects), source="history")
    answer = Run.objects.get().result
    assert answer["known"]
    assert any(job["gpus"] and job["start"] is not None for job in answer["jobs"])
    assert any(job["queue"] for job in answer["jobs"]) == (demo is queues)


def test_a_trace_names_a_saved_shape_over_rest(planner_api, run_jobs):
    snapshot = stored([A])
    save_shape(snapshot.cluster, "Big trainer", dump_yaml_documents([build.pod("any", extra={GPU: "8"})]))
    text = "name,submit,duration,shape\none,0,1h,Big trainer\ntwo,0,1h,big trainer"
    route = f"/api/v1/snapshots/{snapshot.pk}/questions/replay/"
    assert planner_api.post(route, {"jobs": "name\n"}, content_type="application/json").status_code == 400
    assert planner_api.post(route, {"jobs": text}, content_type="application/json").status_code == 201
    run_jobs()
    assert times(Run.objects.get()) == {"one": (0, 0, 1), "two": (0, 1, 2)}


def test_more_nodes_that_change_nothing_say_why(replays):
    queued = trace([row(name, namespace="ml", queue="main") for name in ("one", "two")])
    page = replays(stored([A, flavor(), *team("ml", 8)]), queued, nodes=1)
    assert "All of that is spent waiting for Kueue to admit them" in page.text
    whole = trace([row(name) for name in ("one", "two")])
    page = replays(stored([A, gpu_node("small", 1, pool="small")], "mixed"), whole, nodes=1, like="small")
    assert "They wait for nodes, not for quota" in page.text
