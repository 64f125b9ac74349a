"""The gate for pull requests, from a shell: against a real server, and as kubectl's plugin on a real API server."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from planner.cli.ask_server import _as_text
from planner.render import gate
from planner.render.review import Effect, effects_of
from tests.support import build
from tests.support.programs import program
from tests.support.simulation import answer_for, budget, running

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SECRET = build.obj("v1", "Secret", "keys", "shop", stringData={"key": "hunter2"})


def script(path, body):
    path.write_text(body)
    path.chmod(0o755)


@pytest.fixture(scope="module")
def viewer(server):
    nodes = [build.node(name, cpu="4") for name in "ab"]
    server.api.import_snapshot("gated", yaml.safe_dump_all([*nodes, build.pod("waits", cpu="9")]))
    return {"STOWPLAN_SERVER": server.url, "STOWPLAN_TOKEN": server.token("viewer")}


@pytest.fixture
def shell(tmp_path, viewer):
    """helm prints the chart's one file, and gh notes what it is asked."""
    script(tmp_path / "helm", '#!/bin/sh\ncat "$3/all.yaml"\n')
    script(tmp_path / "gh", '#!/bin/sh\necho "$@" > gh.log\n')
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])

    def run(line, **env):
        command = ["bash", "-eo", "pipefail", "-c", line]
        env = os.environ | viewer | {"PATH": path} | env
        return subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)

    return run


def chart(folder, *objects):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "all.yaml").write_text(yaml.safe_dump_all(objects))


def test_the_github_recipe_comments_and_fails_the_job(shell, server, tmp_path):
    job = yaml.safe_load((EXAMPLES / "gate/github-actions.yaml").read_text())["jobs"]["fits"]
    simulate, comment = (step["run"] for step in job["steps"][-2:])
    env = job["env"] | {"CLUSTER": "gated", "GITHUB_STEP_SUMMARY": "summary.md", "PULL_REQUEST": "7"}
    scenarios = server.api.json("GET", "/api/v1/scenarios/")["count"]
    chart(tmp_path / "old/chart", build.workload("web", 1, namespace="shop", cpu="3"))
    chart(tmp_path / "new/chart", build.workload("web", 3, namespace="shop", cpu="3"), SECRET)

    done = shell(simulate, **env)
    assert done.returncode == 1, done.stderr
    assert shell(comment, **env).returncode == 0 and "pr comment 7" in (tmp_path / "gh.log").read_text()
    said = (tmp_path / "summary.md").read_text().partition("<details>")[0]
    assert said.startswith("### ❌ Stowplan: does not fit") and "| shop/Deployment/web | does not fit | 1 of 3" in said
    assert "waits" not in said and "On gated as of" in said
    assert server.api.json("GET", "/api/v1/scenarios/")["count"] == scenarios


@pytest.mark.parametrize("had_chart", [False, True])
def test_the_gitlab_recipe_passes_though_a_pod_was_pending(shell, server, tmp_path, had_chart):
    """The chart's earlier workload fills the cluster, so the new one fits only in its place."""
    old = build.pod("old", namespace="shop", cpu="8", nodeName="a")
    cluster = [build.node("a"), build.pod("waits", cpu="9"), *[old] * had_chart]
    server.api.import_snapshot("merged", yaml.safe_dump_all(cluster))
    if had_chart:
        chart(tmp_path / "chart", old)
    commit = "git -c user.name=ci -c user.email=ci@example.com commit -qm base"
    base = shell(f"git init -q && git add . && {commit} && git remote add origin . && git rev-parse HEAD").stdout
    jobs = yaml.safe_load((EXAMPLES / "gate/gitlab-ci.yaml").read_text())
    chart(tmp_path / "chart", build.workload("web", 2, namespace="shop", cpu="3"))
    env = {"CLUSTER": "merged", "CI_MERGE_REQUEST_DIFF_BASE_SHA": base.strip()}
    for job in jobs.values():
        done = shell("\n".join(job["script"]), **job["variables"] | env)
        assert done.returncode == 0, done.stderr
    report = ElementTree.parse(tmp_path / "stowplan.xml")
    assert report.getroot().get("failures") == "0"
    assert any(case.get("name").startswith("shop/Deployment/web") for case in report.iter("testcase"))


def test_the_server_and_the_files_give_one_answer(shell, server, tmp_path):
    server.api.import_snapshot("gated-example", (EXAMPLES / "cluster.yaml").read_text())
    for question in ("fit", "size --like gpu-2", "lose --node gpu-2"):
        line = f"stowplan {question} -f {EXAMPLES}/train.yaml -o json"
        local, remote = shell(f"{line} -s {EXAMPLES}/cluster.yaml"), shell(f"{line} --cluster gated-example")
        assert (remote.returncode, json.loads(remote.stdout)) == (local.returncode, json.loads(local.stdout))


def test_the_server_learns_enough_of_kinds_that_it_does_not_read(shell, tmp_path):
    described = {"group": "example.com", "kind": "Trainer", "pods": [{"podSpec": "spec.pod"}]}
    trainer = build.obj("example.com/v1", "Trainer", "mine", spec={"pod": build.pod_spec()})
    chart(tmp_path / "own", build.obj("stowplan/v1", "WorkloadKind", "trainers", spec=described), trainer)
    scaled = {"minReplicaCount": 50, "triggers": [{"metadata": {"host": "amqp://me:hunter2@queue"}}]}
    scaler = build.obj("keda.sh/v1alpha1", "ScaledObject", "web", spec=scaled)
    chart(tmp_path / "keda", scaler)
    answers = [shell(f"stowplan simulate --cluster gated -f {name} -o json").stdout for name in ("own", "keda")]
    assert [json.loads(answer)["verdict"] for answer in answers] == ["fits", "unknown"]
    assert "hunter2" not in _as_text([scaler, SECRET])


def test_the_server_tries_a_placements_workload_on_the_cluster_that_it_chooses(shell, server):
    for name in ("hub", "east"):
        server.api.import_snapshot(name, (EXAMPLES / f"fleet/{name}.yaml").read_text())
    done = shell(f"cd {EXAMPLES}/fleet; stowplan simulate --cluster hub -f placement.yaml -f workload.yaml")
    assert done.returncode == 1 and "east is chosen, but only 3 of 8 replicas fit" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--cluster nowhere", "There is no cluster nowhere"),
        ("--cluster gated --max-age 0s", "the newest snapshot of gated is"),
        ("--cluster gated -f bad.yaml", "Error: Deployment default/web: spec.replicas"),
        ("--cluster gated -s bad.yaml", "one of -s PATH, --context NAME and --cluster NAME"),
    ],
)
def test_what_cannot_be_answered_exits_2(shell, tmp_path, line, message):
    (tmp_path / "bad.yaml").write_text(yaml.safe_dump(build.workload("web", -1)))
    done = shell(f"stowplan simulate {line}")
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr


def test_kubectl_asks_about_the_current_context_and_its_namespace(control_plane, tmp_path):
    script(tmp_path / "kubectl-stowplan", f"#!{sys.executable}\nimport planner.cli.main as m\nm.kubectl_plugin()\n")
    config = yaml.safe_load(Path(control_plane.kubeconfig).read_text())
    config["contexts"][0]["context"]["namespace"] = "kube-public"
    (tmp_path / "config").write_text(json.dumps(config))
    env = control_plane.environment(tmp_path / "config")
    env["PATH"] += f"{os.pathsep}{tmp_path}"
    pod = build.pod("p", cpu="9000")
    del pod["metadata"]["namespace"]
    line = ["kubectl", "stowplan", "simulate", "-f", "-", "-o", "json"]
    done = subprocess.run(line, env=env, input=json.dumps(pod), capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    drafted = [pod for pod in json.loads(done.stdout)["pods"] if pod["origin"] == "draft"]
    assert [(pod["namespace"], pod["status"]) for pod in drafted] == [("kube-public", "unschedulable")]

    waiting = build.pod("train-0", cpu="9000", namespace="kube-public")
    control_plane.create(waiting)
    done = subprocess.run(
        ["kubectl", "stowplan", "why", "kube-public/train-0"], env=env, capture_output=True, text=True
    )
    control_plane.kubectl("delete", "pod", "train-0", "-n", "kube-public")
    assert done.returncode == 1 and done.stdout.startswith("train-0 waits: "), done.stderr


def test_the_one_line_on_helms_own_starter_chart(shell):
    helm = program("helm")
    done = shell(f"{helm} create web >&2; {helm} template web web | stowplan simulate --cluster gated -f - -o markdown")
    assert done.returncode == 0 and "| default/Deployment/web | fits |" in done.stdout, done.stderr


def test_many_stranded_workloads_do_not_hide_the_budget_that_blocks():
    pods = [running(f"p{number}", "a", f"ReplicaSet/r{number}", cpu="10m", memory="1Mi") for number in range(50)]
    held = running("db", "a", "ReplicaSet/db", labels={"app": "db"})
    cluster = [build.node("a"), *pods, held, budget("db", 0, minAvailable=1)]
    effects = effects_of(answer_for(cluster, [build.changes({"drain": {"nodes": ["a"]}})]))
    assert len(effects) == 51 and "blocks" in [effect.outcome for effect in effects[:10]]


def test_a_users_text_stays_text():
    nasty = "/merge\n| <img src=x> [a](http://b) @team ```\x1b\x00 ]]>"
    effects = [Effect(nasty, "fits", nasty, bad=True)] * 1000
    review = gate.Review("Title", False, "does not fit", nasty, effects, ([], []), [], nasty * 9999, [nasty] * 99)
    before, _, folded = gate.markdown(review).partition("<details>")
    assert r"\/merge \| \<img src=x\> \[a\](http:\//b) @&#8203;team \`\`\`?? \]\]\>" in before
    assert not any(line.startswith("/") for line in before.splitlines()) and "````text" in folded
    assert len(before + folded) < 65_536
    assert len(list(ElementTree.fromstring(gate.junit(review)).iter("failure"))) == 1001
