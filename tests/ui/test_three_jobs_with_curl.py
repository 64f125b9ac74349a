"""The same three jobs over REST. Every id and name comes from an earlier reply."""

import json
import subprocess

import pytest

from tests.support.programs import program
from tests.support.server import wait_until

CELL = """
apiVersion: v1
kind: Pod
metadata:
  name: cell
  namespace: ran
  annotations: {k8s.v1.cni.cncf.io/networks: "fronthaul,midhaul"}
spec:
  containers: [{name: main, image: du, resources: {limits: {cpu: CPUS, memory: 12Gi}}}]
"""
PLACEMENT = """
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: speech, namespace: ml}
spec:
  numberOfClusters: 2
  predicates: [{requiredClusterSelector: {labelSelector: {matchLabels: {gpu: l4}}}}]
"""
RETIRE = """
---
apiVersion: stowplan/v1
kind: Changes
steps: [{delete: {kind: ManagedCluster, name: CLUSTER}}]
"""


class Curl:
    def __init__(self, server):
        self.url = f"{server.url}/api/v1/"
        self.command = [program("curl"), "--silent", "--fail-with-body", "--noproxy", "*"]
        self.command += ["--header", f"Authorization: Bearer {server.token('planner')}"]

    def __call__(self, path, **body):
        data = ["--header", "Content-Type: application/json", "--data", json.dumps(body)] if body else []
        done = subprocess.run([*self.command, *data, self.url + path], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
        return json.loads(done.stdout)

    def result(self, run):
        wait_until(lambda: self(f"runs/{run['id']}/")["finished_at"], "the run")
        return self(f"runs/{run['id']}/result/")

    def simulate(self, snapshot, draft):
        scenario = self("scenarios/", name="With curl", snapshot=snapshot, draft=draft)
        return self.result(self("runs/", scenario=scenario["id"]))

    def ask(self, snapshot, question, **fields):
        return self.result(self(f"snapshots/{snapshot}/questions/{question}/", **fields))


@pytest.fixture(scope="module")
def curl(server):
    return Curl(server)


def test_why_a_job_is_pending_whether_32_more_fit_and_what_to_buy(curl):
    snapshot = curl("clusters/training-east/")["latest"]
    pending = curl.simulate(snapshot, "")
    assert "8 free GPUs and 8 free NICs" in pending["summary"]
    pod, why = pending["pods"][0], pending["explanations"][0]

    workers = {"workload": f"Pod {pod['namespace']}/{pod['name']}", "copies": 32}
    assert curl.ask(snapshot, "fit", **workers)["verdict"] == "does-not-fit"

    # These workers must join the job's clique, which is full: a node each, and three for the pending pods.
    nearest = why["claims"]["near_misses"][0]["node"]
    bought = curl.ask(snapshot, "size", **workers, candidates=[{"like": nearest}])
    assert bought["add"] == [{"like": nearest, "count": 35}]
    assert (bought["verdict"], "has over 8 such nodes" in bought["summary"]) == ("unknown", True)


def test_whether_a_pinned_pod_is_admitted_and_the_pool_survives_a_drain(curl):
    snapshot = curl("clusters/edge-north/")["latest"]
    (small,) = curl.simulate(snapshot, CELL.replace("CPUS", "8"))["pods"]
    assert (small["status"], len(small["admission"]["containers"]["main"]["cpus"])) == ("scheduled", 8)
    (large,) = curl.simulate(snapshot, CELL.replace("CPUS", "16"))["pods"]
    assert (large["status"], large["admission"]["reason"]) == ("rejected", "TopologyAffinityError")

    drained = curl.ask(snapshot, "lose", nodes=[large["node"]], drain=True)
    assert sorted(pod["status"] for pod in drained["pods"]) == ["rejected", "scheduled", "unschedulable"]
    (node,) = curl(f"snapshots/{snapshot}/nodes/?q={large['node']}")["results"]
    swept = curl.ask(snapshot, "sweep", mode="drain", pool=node["pool"])
    assert [loss["stranded"] for loss in swept["losses"]] == [2, 2, 2, 2]


def test_draft_a_placement_and_retire_a_cluster(curl):
    snapshot = curl("clusters/fleet-hub/")["latest"]
    (placement,) = curl.simulate(snapshot, PLACEMENT)["placements"]
    assert placement["clusters"] == ["serving-east", "serving-europe"]

    impact = curl.simulate(snapshot, PLACEMENT + RETIRE.replace("CLUSTER", placement["clusters"][1]))["impact"]
    assert (impact["drafted"][0]["lost"], impact["drafted"][0]["gained"]) == (["serving-europe"], ["serving-west"])
    assert {each["name"] for each in impact["requeued"] if each["lost"]} == {"embeddings", "monitoring"}
