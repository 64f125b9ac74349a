"""Replays whose answers are arithmetic."""

import json
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.objects import ObjectSet
from planner.questions import ask
from planner.questions.strategies import configured
from tests.queues import build as kueue
from tests.queues.build import GPU, RACK, flavor, gpu_node, team
from tests.replay.replaying import ONE_NODE, replayed, row, starts, trace
from tests.support import build
from tests.support.simulation import running

A, B = gpu_node("a"), gpu_node("b")
STOWPLAN = Path(sys.executable).with_name("stowplan")
NOW = "2026-03-01T12:00:00Z"
RECLAIMING = {"cohortName": "all", "preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}}


def queued(name, namespace, *more, **others):
    return row(name, *more, namespace=namespace, queue="main", **others)


def running_job(name, node, since, gpus=8):
    made = running(f"{name}-0", node, f"Job/{name}", extra={GPU: str(gpus)}, restartPolicy="Never")
    return made | {"status": {"phase": "Running", "startTime": since}}


def pending_job(name, gpus=8):
    return build.pod(name, extra={GPU: str(gpus)}, restartPolicy="Never")


@pytest.mark.parametrize(
    "saved", [ONE_NODE, "\ufeff" + ONE_NODE.replace(",", ";").replace("gpus", "GPUs") + ";;;;;;\n"]
)
def test_the_command(saved, tmp_path):
    (tmp_path / "jobs.csv").write_text(saved)
    (tmp_path / "cluster.json").write_text(json.dumps(A))
    command = [
        STOWPLAN,
        "replay",
        "-s",
        "cluster.json",
        "--jobs",
        "jobs.csv",
        "-o",
        "json",
    ]
    answer = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)
    times = {job["name"]: (job["start"], job["end"]) for job in answer["jobs"]}
    assert times == {"first": (0, 100), "second": (100, 150), "third": (100, 170), "fourth": (170, 180)}


def test_the_figures():
    answer = replayed([A], jobs=ONE_NODE)
    assert msgspec.structs.astuple(answer.waits) == ("all", 4, 0, 77.5, 85, 140, 140)
    assert [(each.name, each.mean) for each in answer.by_size] == [("3 to 4 GPUs", 85), ("5 to 8 GPUs", 70)]
    # Only from 150 to 170 is the node half free.
    assert (answer.utilisation, answer.fragmentation) == (round(1 - 10 / 180, 4), round(10 / 180, 4))
    assert [(span.utilisation, span.waiting) for span in answer.over_time[::60]] == [(1, 0), (1, 3), (1, 1), (0.5, 1)]
    assert answer.summary.startswith("The 4 jobs wait 1m 18s on average")


def test_the_world_is_left_as_it_was():
    world = World(ObjectSet([A, running_job("old", "a", NOW)]))
    first, second = (ask("replay", world, [], {"jobs": ONE_NODE, "empty": True}) for _ in range(2))
    assert first == second
    assert list(world.cluster.row_of_pod) == [("default", "old-0")]


def test_one_that_fits_passes_one_that_does_not_and_pods_start_together():
    rows = [row("half", gpus=4), row("wide", 1, pods=2), row("small", 2, 500, 4), row("huge", 3, pods=3)]
    answer = replayed([A, B], rows, [configured([], "MostAllocated", [GPU])])
    assert starts(answer) == {"half": 0, "small": 2, "wide": 502, "huge": None}
    assert "needs 3 pods placed together, and only 2 fit" in answer.jobs[3].why
    assert answer.summary.startswith("1 of 4 jobs never runs.")


def test_a_preempted_job_loses_all_its_pods_and_starts_again_from_nothing():
    answer = replayed([A, B], [row("low", 0, 7200, pods=2), row("high", 1800, 600, priority=10), row("next", 1900, 60)])
    assert starts(answer) == {"high": 1800, "next": 1900, "low": 2400}
    assert (answer.jobs[0].end, answer.jobs[0].wait, answer.preemptions, answer.gpu_hours_lost) == (9600, 600, 1, 8)


def test_preemption_takes_the_job_that_has_run_least():
    answer = replayed([A, B], [row("old", 0, 999), row("young", 5, 999), row("high", 10, 10, priority=1)])
    assert starts(answer) == {"old": 0, "young": 20, "high": 10}


def test_a_queue_borrows_and_the_owner_takes_its_quota_back():
    cluster = [A, B, flavor(), *team("speech", 8, **RECLAIMING), *team("vision", 8, **RECLAIMING)]
    rows = [queued("own", "speech", 0, 9000), queued("lent", "speech", 10, 9000), queued("owner", "vision", 3610)]
    answer = replayed(cluster, [*rows, queued("too-big", "vision", pods=3), row("astray", queue="typo")])
    assert starts(answer) == {"own": 0, "lent": 3710, "owner": 3610, "too-big": None, "astray": None}
    assert answer.gpu_hours_lost == 8
    assert [(each.name, each.never, each.longest) for each in answer.by_queue] == [
        ("(none)", 1, None),
        ("speech", 0, 100),
        ("vision", 1, 0),
    ]
    assert "typo" in answer.jobs[4].why


def test_a_draft_of_more_nodes_or_more_quota_shortens_the_wait():
    cluster, rows = [A, flavor(), *team("ml", 8)], [queued("one", "ml"), queued("two", "ml")]
    nodes, quota = build.changes({"addNodes": {"like": "a", "count": 1}}), kueue.cluster_queue("ml", 16)
    waits = [replayed(cluster, rows, draft).waits.longest for draft in ([], [nodes], [quota], [quota, nodes])]
    assert waits == [100, 100, 100, 0]


def test_a_shape_brings_its_topology_and_does_not_run_itself():
    levels = [{"nodeLabel": RACK}, {"nodeLabel": kueue.HOST}]
    cluster = [gpu_node(name, rack=name[0], pool="p") for name in ("a1", "a2", "b1")] + team("ml", 24)
    cluster += [build.obj(kueue.API, "Topology", "t", spec={"levels": levels})]
    cluster += [flavor(topologyName="t", nodeLabels={"pool": "p"})]
    shape = kueue.job("in-a-rack", "ml", notes={"podset-required-topology": RACK})
    rows = [{"name": name, "submit": 0, "duration": 100, "pods": 2, "shape": "In a rack"} for name in "xy"]
    assert starts(replayed(cluster, rows, [shape])) == {"x": 0, "y": 100}
    with pytest.raises(InputError, match="jobs, line 2: shape: 'In a rack' is neither"):
        replayed(cluster, rows)


def test_a_shapes_affinity_waits_for_the_pod_that_it_needs():
    near = {"labelSelector": {"matchLabels": {"app": "server"}}, "topologyKey": kueue.HOST}
    client = build.workload(
        "client", 1, affinity={"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [near]}}
    )
    rows = [row("c", 0, gpus="", shape="client"), row("s", 50, gpus="", shape="server")]
    assert starts(replayed([A], rows, [client, build.workload("server", 1)])) == {"c": 50, "s": 50}


def test_gpus_by_model_on_tainted_nodes():
    taint = {"spec": {"taints": [{"key": GPU, "value": "present", "effect": "NoSchedule"}]}}
    cluster = [gpu_node(name, **{f"{GPU}.product": f"NVIDIA-{name.upper()}"}) | taint for name in ("a10", "a100")]
    rows = [row("one", gpu_model="A10"), row("two", gpu_model="nvidia a10"), row("either", gpu_model="A10|A100")]
    answer = replayed(cluster, [*rows, row("none", gpu_model="B200")])
    assert starts(answer) == {"one": 0, "two": 100, "either": 0, "none": None}
    assert answer.jobs[3].why == "No node has a GPU of the model B200; the cluster has NVIDIA A10 and NVIDIA A100."


def test_gpus_that_dra_offers():
    devices = [build.device(f"gpu-{index}", type="gpu") for index in range(8)]
    cluster = [build.node("a", "64", "512Gi"), build.node_slice("a", devices, "gpu.nvidia.com")]
    answer = replayed([*cluster, build.device_class("gpu.nvidia.com")], jobs=ONE_NODE)
    assert starts(answer) == {"first": 0, "second": 100, "third": 100, "fourth": 170}
    assert (answer.capacity, answer.utilisation) == (8, round(1 - 10 / 180, 4))


def test_a_resource_quota_holds_a_job_back_whole():
    quota = build.obj("v1", "ResourceQuota", "gpus", "default", spec={"hard": {f"requests.{GPU}": "8"}})
    rows = [row("one", gpus=4), row("two", 1, gpus=4, pods=2), row("three", 2, 10, 4)]
    assert starts(replayed([A, B, quota], rows)) == {"one": 0, "two": 100, "three": 2}


def test_a_fate_that_cannot_be_told_is_no_figure():
    answer = replayed([A], [row("x", shape="other")], [build.pod("other", schedulerName="volcano")])
    assert not answer.known
    assert answer.summary.startswith("Stowplan cannot tell")


def test_the_snapshots_jobs_stay_unless_the_trace_has_them_or_they_are_cleared():
    cluster = [A, running_job("old", "a", NOW)]
    assert starts(replayed(cluster, [row("new")])) == {"new": None}
    assert starts(replayed(cluster, [row("new")], empty=True)) == {"new": 0}
    assert starts(replayed(cluster, [row("old"), row("new", 5)])) == {"old": 0, "new": 100}


def test_given_durations_it_says_when_each_waiting_job_starts():
    cluster = [A, B, running_job("old", "a", "2026-03-01T09:00:00Z"), running("web", "b", extra={GPU: "4"})]
    cluster += [pending_job("first"), pending_job("second"), pending_job("too-big", 9)]
    answer = replayed(cluster, duration="4h", durations="name,duration\nfirst,30m\ntypo,1h", options={"now": NOW})
    assert starts(answer) == {"first": 3600, "second": 5400, "too-big": None}
    assert answer.date_of(answer.waiting_now[0].start) == "2026-03-01T13:00:00Z"
    assert answer.summary == "Of the 3 jobs waiting now, 2 would start in 1h to 1h 30m, and 1 never."
    assert "Every other job of the snapshot takes 4h, counted from its start." in answer.assumptions
    assert "The durations name typo, which the snapshot has no job for." in answer.warnings


def test_a_job_that_waits_for_kueue_starts_when_the_borrower_ends():
    answer = replayed(kueue.lent_out(), duration="2h")
    assert [(job.name, job.queue, job.gpus, job.start) for job in answer.waiting_now] == [
        ("train", "research", 16, 7200)
    ]


@pytest.mark.parametrize(
    ("params", "message"),
    [({}, "give a trace"), ({"history": 7}, "only a server"), ({"duration": "soon"}, "duration: 'soon' is not")],
)
def test_what_is_refused(params, message):
    with pytest.raises(InputError, match=message):
        replayed([A], **params)


def test_a_waiting_job_that_the_draft_lets_in_starts_at_once():
    answer = replayed(kueue.lent_out(), draft=[kueue.cluster_queue("research", 24, cohortName="all")], duration="2h")
    assert answer.summary == "The job waiting now would start at once."


def test_a_service_that_a_job_preempts_comes_back_after_it():
    cluster = [A, running("web", "a", "ReplicaSet/web", extra={GPU: "8"})]
    answer = replayed(cluster, [row("urgent", priority=5), row("routine", 10), row("instant", 20, 0, 0)])
    assert starts(answer) == {"urgent": 0, "routine": None, "instant": 20}


def test_a_drafted_job_gets_its_estimate_too():
    answer = replayed(
        [A, running_job("old", "a", NOW)], draft=[pending_job("new")], duration="1h", options={"now": NOW}
    )
    assert starts(answer) == {"new": 3600}


def test_compare_replays_a_trace_with_each_strategy(tmp_path):
    (tmp_path / "jobs.csv").write_text(trace([row("one", gpus=4), row("two", gpus=4), row("whole", 10)]))
    (tmp_path / "cluster.json").write_text(json.dumps({"kind": "List", "items": [A, B]}))
    command = [STOWPLAN, "compare", "-s", "cluster.json", "--jobs", "jobs.csv", "--strategies"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, text=True).stdout
    assert said.startswith("The mean wait falls from 30s (spreading) to 0s (bin-packing)")


def test_without_gpus_utilisation_is_of_cpus():
    answer = replayed([build.node("a", "8")], [row("cpus", gpus=0, cpu=2), row("needs-a-gpu")])
    assert (answer.resource, answer.capacity, answer.utilisation) == ("CPUs", 8, 0.25)
