"""Each question in one REST call. tests/planning/cluster.py works the numbers out."""

import pytest

from planner.scenarios.models import Scenario
from tests.planning.cluster import text
from tests.questions.hardware import NICS, NVIDIA, PAIR, USES_PAIR
from tests.support import build

PAIR_POD = text(build.pod("p", resourceClaims=USES_PAIR))
OWN_CLAIM = text(
    build.claim("c", build.request("nic", NICS)),
    build.pod("p", resourceClaims=[{"name": "c", "resourceClaimName": "c"}]),
)
HARDWARE = {"name": "big", "cpus": 64, "memory": "1Ti", "devices": [{"driver": d, "count": 8} for d in (NVIDIA, NICS)]}


@pytest.fixture
def post(snapshot, planner_api):
    return lambda question, body: planner_api.post(f"/api/v1/snapshots/{snapshot.pk}/questions/{question}/", body)


@pytest.mark.parametrize(
    ("question", "body", "summary", "row"),
    [
        ("fit", {"draft": PAIR_POD, "copies": 5}, "enough for the 5 wanted", "3,5,devices"),
        ("fit", {"workload": "Pod train-0"}, "5 more copies of train-extra fit", "3,5,devices"),
        ("fit", {"shape": "pair", "copies": 2, "within": "rack"}, "2 more copies of p (4 pods) fit", "3,4,"),
        ("domains", {"shape": "pair", "copies": 4, "label": "rack"}, "The best, a, takes 3 of its 4", "a,2,8,7,3,no"),
        (
            "size",
            {"shape": "pair", "copies": 14, "candidates": [{"hardware": HARDWARE}]},
            "Add 2 nodes like big",
            "big,",
        ),
        ("size", {"draft": OWN_CLAIM, "copies": 8, "candidates": [{"like": "a1"}]}, "Add 2 nodes like a1", "a1,"),
        ("size", {"draft": text(PAIR), "copies": 6, "candidates": [{"like": "a1", "price": 7}]}, "a1, for 7", "a1,"),
        ("lose", {"pools": ["cpu"], "drain": True}, "Both displaced pods", "web-c1,Deployment/web,unschedulable"),
        ("lose", {"nodes": ["a2"], "devices": ["a1/nic-0", "a1/nic-1"]}, "train-0 finds a node: b1", "scheduled,b1"),
        ("sweep", {"pool": "gpu"}, "absorbs the loss of any one of the 3 nodes of gpu", "a1,1,1,0,0"),
        ("waste", {}, "6 of 12 free GPUs cannot be used", "b1,2,no aligned NIC"),
    ],
)
def test_a_question_its_result_and_its_csv(post, planner_api, viewer_api, run_jobs, question, body, summary, row):
    planner_api.post("/api/v1/clusters/c/shapes/", {"name": "pair", "draft": PAIR_POD})
    started = post(question, body)
    assert started.status_code == 201, started.text
    run_jobs()
    run = f"/api/v1/runs/{started.json()['id']}/"
    assert summary in viewer_api.get(f"{run}result/").json()["summary"]
    assert row in viewer_api.get(f"{run}csv/").text


@pytest.mark.parametrize(
    ("question", "body", "message"),
    [
        ("fit", {}, "the draft has none"),
        ("fit", {"draft": PAIR_POD, "replicas": 3}, "Not a field"),
        ("fit", {"draft": PAIR_POD, "shape": "pair"}, "only one of"),
        ("fit", {"shape": "gone"}, "no shape gone"),
        ("domains", {}, "label"),
        ("size", {"candidates": [{"like": "gone"}]}, "candidates[0].like"),
        ("size", {"candidates": [{"hardware": HARDWARE | {"cpus": 0}}]}, "candidates[0].hardware.cpus"),
        ("lose", {"drain": True}, "say what is lost"),
        ("lose", {"zones": ["north"]}, "no zone north"),
        ("lose", {"devices": ["gpu-0"]}, "NODE/DEVICE"),
        ("sweep", {"pool": "gone"}, "no pool gone"),
    ],
)
def test_a_bad_question_is_refused_before_anything_is_queued(post, question, body, message):
    response = post(question, body)
    assert (response.status_code, Scenario.objects.count()) == (400, 0)
    assert message in response.text


def test_a_question_can_be_sent_as_a_form_as_the_manual_does(snapshot, planner_api, run_jobs):
    path = f"/api/v1/snapshots/{snapshot.pk}/questions/fit/"
    run = planner_api.post(path, {"draft": PAIR_POD, "copies": "32"}, format="multipart").json()["id"]
    run_jobs()
    result = planner_api.get(f"/api/v1/runs/{run}/result/").json()
    assert (result["verdict"], result["count"]) == ("does-not-fit", 5)
    assert planner_api.post(path, {"draft": PAIR_POD, "copise": "32"}, format="multipart").status_code == 400
