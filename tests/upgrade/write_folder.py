"""Has an installed release write a data folder, and packs it with what that release answered.

python -m tests.upgrade.write_folder PATH/TO/stowplan tests/upgrade/0.1.tar.xz
"""

import json
import sqlite3
import sys
import tarfile
import tempfile
import threading
from contextlib import closing, contextmanager
from pathlib import Path

from tests.support import build
from tests.support.programs import ROOT
from tests.support.server import Server, wait_until
from tests.support.stand_in_api import TOKEN, StandInApi

SECRET = "hunter2"
CLUSTER_PORT = 28461  # the stored connection names it


@contextmanager
def live_cluster():
    with StandInApi(CLUSTER_PORT) as api:
        api.objects = [build.node("live-1")]
        threading.Thread(target=api.serve_forever, daemon=True).start()
        yield api
        api.shutdown()


def web(replicas=1):
    volumes = [
        {"name": "scratch", "emptyDir": {}},
        {"name": "code", "gitRepo": {"repository": f"https://u:{SECRET}@git"}},
    ]
    deployment = build.workload("web", replicas, volumes=volumes, serviceAccountName="web")
    deployment["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "MODE", "value": "typed-in-a-draft"}]
    return deployment


def cluster(pods):
    """With a secret in each place where 0.1 kept one."""
    deployment, marks = web(), {"annotations": {"example.com/api-key": SECRET}}
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-5d8f", "controller": True}
    metadata = {"name": "web-5d8f-k", "labels": {"app": "web", "pod-template-hash": "5d8f"}, "ownerReferences": [owner]}
    running = {"metadata": metadata, "spec": deployment["spec"]["template"]["spec"] | {"nodeName": "n1"}}
    opaque = [{"opaque": {"driver": build.GPU, "parameters": {"key": SECRET}}}]
    objects = [
        build.node("n1"),
        build.node_slice("n1", [build.device("gpu-0"), build.device("gpu-1")]),
        build.device_class(config=opaque),
        build.claim_template("gpu", config=opaque),
        deployment,
        build.pod("") | running,
        *(build.pod(f"other-{number}", "100m", "64Mi", nodeName="n1") for number in range(pods)),
    ]
    return [obj | {"metadata": obj["metadata"] | marks} for obj in objects]


def as_text(*objects):
    return "\n---\n".join(map(json.dumps, objects))


def fill(server):
    """Returns the routes that show what was stored."""
    api, gpu_pod = (
        server.api,
        as_text(build.pod("p", resourceClaims=[{"name": "g", "resourceClaimTemplateName": "gpu"}])),
    )
    first, second = (api.import_snapshot("prod", as_text(*cluster(pods))) for pods in (20, 21))
    api.json("PATCH", f"/api/v1/snapshots/{first}/", json={"pinned": True})
    api.json("PATCH", "/api/v1/clusters/prod/", json={"labels": {"region": "east"}})
    api.json("POST", "/api/v1/clusters/prod/shapes/", json={"name": "one GPU", "draft": gpu_pod})
    drafts = {"More web": as_text(web(3)), "GPU": gpu_pod, "Too big": as_text(build.pod("big", "100"))}
    drafts["Drain"] = as_text(build.changes({"drain": {"nodes": ["n1"]}}))
    runs = [api.run(api.create_scenario(second, draft, name), explain=True) for name, draft in drafts.items()]
    api.json("PATCH", "/api/v1/scenarios/2/", json={"watched": True})
    shape, copies = {"shape": "one GPU"}, {"shape": "one GPU", "copies": 5}
    questions = {"fit": shape, "size": copies | {"candidates": [{"like": "n1", "price": 7}]}, "lose": {"nodes": ["n1"]}}
    questions |= {"domains": copies | {"label": build.HOST}, "sweep": {}, "waste": {}}
    for question, body in questions.items():
        runs.append(api.json("POST", f"/api/v1/snapshots/{second}/questions/{question}/", json=body)["id"])
    hub = api.import_snapshot("hub", (ROOT / "examples/fleet/hub.yaml").read_text())
    runs.append(api.run(api.create_scenario(hub, (ROOT / "examples/fleet/placement.yaml").read_text(), "Placement")))
    api.json("POST", f"/api/v1/snapshots/{second}/headroom/")
    api.json("POST", "/api/v1/users/", json={"username": "vera", "role": "planner"})
    with live_cluster() as live:
        api.json("POST", "/api/v1/sources/", json={"cluster": "live", "server": live.url, "token": TOKEN})
        wait_until(lambda: api.json("GET", "/api/v1/sources/live/")["last_import"]["snapshot"], "the live import")
    assert all(api.finished(f"/api/v1/runs/{run}/")["state"] == "succeeded" for run in runs)
    lists = ["clusters/", "scenarios/", "runs/", "sources/", "users/", "clusters/prod/shapes/", "fleets/hub/"]
    parts = [f"snapshots/{second}/{part}" for part in ("", "nodes/", "devices/", "diff/", "headroom/")]
    return [f"/api/v1/{route}" for route in (*lists, *parts, *(f"runs/{run}/result/" for run in runs))]


def write(program, target):
    with tempfile.TemporaryDirectory() as name, tarfile.open(target, "w:xz") as archive:
        folder = Path(name)
        with Server(folder, "--no-demo", command=[program]) as server:
            answers = {route: server.api.json("GET", route) for route in fill(server)}
            tokens = {"admin": server.api.headers["Authorization"].split()[1], "viewer": server.token("viewer")}
        (folder / "recorded.json").write_text(json.dumps({"tokens": tokens, "answers": answers}))
        (database,) = folder.glob("*.sqlite3")
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        for path in (database, folder / "secret-key", folder / "recorded.json"):
            archive.add(path, path.name)


if __name__ == "__main__":
    write(*sys.argv[1:])
