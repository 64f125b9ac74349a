"""The Plan page and the pages of its answers. tests/planning/cluster.py works the numbers out."""

import html
import re
from pathlib import Path

import pytest
from django.template.loader import render_to_string

from planner.inventory import selectors as inventory
from planner.kube.written import changes_object
from planner.render.headlines import Banner
from planner.scenarios import services
from planner.scenarios.models import Run, Scenario
from planner.scenarios.plans import workloads
from planner.sources.files import parse_draft, read_snapshot
from tests.planning.cluster import cluster_objects, text
from tests.questions.hardware import NVIDIA, PLUGIN_GPU, USES_PAIR, numa_node
from tests.support import build
from tests.support.simulation import hidden
from tests.support.snapshots import stored

PAIRS = {"gpus": 1, "nics": 1, "cpu": "1", "memory": "1Gi"}


def links(client, run):
    found = re.findall(
        r'<a class="btn[^"]*" href="([^"]*/plan/[^"]*)"[^>]*>(.*?)</a>', client.get(f"/runs/{run.pk}/").text
    )
    return {html.unescape(re.sub("<.*?>", "", words)): html.unescape(url) for url, words in found}


def form_at(client, url):
    page = client.get(url).context["page"]
    values = {name: value for section in page.sections for name, value in section.values.items()}
    return values | {"question": page.question}


@pytest.mark.parametrize(
    ("fields", "count"),
    [
        (PAIRS, 5),  # six pairs, less the pending pod's
        (PAIRS | {"gpus": 2, "nics": 2}, 2),  # each NIC with a GPU of its own root: whole nodes but a1
        (PAIRS | {"gpus": 2}, 5),  # both GPUs of a root, and its NIC
        (PAIRS | {"gpus": 3}, 0),  # no root has three
        (PAIRS | {"gpus": 3, "align": ""}, 3),
        (PAIRS | {"nics": 0}, 11),
        (PAIRS | {"selector": "rack=b"}, 2),
        ({"gpus": 0, "cpu": "3", "memory": ""}, 8),  # two on each GPU node, one on each of the others
        (PAIRS | {"copies": 3, "within": "rack"}, 1),  # sets of three: rack a has three left, and b two
        ({"source": "workload", "workload": "Pod default/train-0"}, 5),
        ({"source": "workload", "workload": "deployment web"}, 0),
        ({"source": "workload", "workload": "Pod default/web-c1 on c1"}, 0),
        ({"source": "yaml", "draft": text(build.workload("two", 2, cpu="4"))}, 2),  # five pods
        ({"source": "yaml", "draft": text(build.workload("web", 1, cpu="8"))}, 2),  # beside the running web, not for it
    ],
)
def test_how_many_fit(answered, fields, count):
    assert answered(question="fit", **fields).result["count"] == count


def test_pinned_cpus_and_device_plugins_meet_the_kubelet(answered):
    """Zone 0 has three CPUs to give and zone 1 four, so two pods of two would fit in one and one in the other."""
    numa = stored(numa_node("n", gpus=2), cluster="numa")
    fields = {"on": numa, "gpus": 0, "cpu": "5", "memory": "1Gi"}
    assert answered(**fields).result["count"] == 1
    assert answered(**fields, pinned="on").result["count"] == 0
    with_gpu = answered(**fields | {"gpus": 1, "cpu": "2"}, pinned="on")
    assert (with_gpu.result["count"], PLUGIN_GPU in with_gpu.draft) == (2, True)


def test_a_shortfall_leads_to_what_to_buy(answered, planner_client):
    run = answered(question="fit", copies=10, **PAIRS)
    assert run.summary.startswith("5 more copies of worker fit, on 3 nodes: 5 short of the 10 wanted.")
    size = answered(**form_at(planner_client, links(planner_client, run)["What should I add?"]) | {"copy.a1": "on"})
    assert size.summary.startswith("Add 3 nodes like a1. With one node fewer, 1 pod would not fit.")

    again = form_at(planner_client, links(planner_client, size)["Change the question"])
    assert (again["question"], again["copies"], again["nics"]) == ("size", "10", "1")
    # Four pairs for 15, against two for 10: one of each.
    hardware = {"new": "on", "new_price": "15", "new_gpus": 4, "new_nics": 4, "new_pcie_roots": 4}
    mix = answered(**again | hardware | {"price.a1": "10"}).result
    assert (mix["add"], mix["cost"]) == ([{"like": "a1", "count": 1}, {"like": "new-node", "count": 1}], 25)


def test_domains(answered):
    run = answered(question="domains", copies=3, **PAIRS)
    assert [(each["value"], each["fits"], each["free_gpus"]) for each in run.result["domains"]] == [
        ("a", True, 7),
        ("b", False, 4),
    ]
    assert answered(question="domains", source="none").summary.startswith("12 free GPUs in 2 domains of rack")


@pytest.mark.parametrize(
    ("fields", "pods"),
    [
        ({"action": "drain", "nodes": "c1"}, {"web-c1": None, "train-0": "a1"}),
        ({"action": "removeNodes", "nodes": "a1, a2"}, {"train-0": "b1"}),
        ({"action": "cordon", "target": "pool", "pool": "gpu"}, {"train-0": None}),
        (
            {"action": "removeNodes", "target": "zone", "zone": "west"},
            {"web-c1": None, "web-c2": None, "train-0": "a1"},
        ),
        ({"action": "taint", "target": "labelled", "labelled": "rack=a", "taint": "x:NoSchedule"}, {"train-0": "b1"}),
        ({"action": "label", "nodes": "c1", "set_labels": "pool=old"}, {"train-0": "a1"}),
        ({"action": "failDevice", "device_node": "a1", "device": "gpu-0"}, {"train-0": "a1"}),
        ({"action": "taintDevice", "device_node": "a1", "device": f"{NVIDIA}/gpu-0"}, {"train-0": "a1"}),
        ({"action": "scale", "running": "Deployment default/web", "replicas": 3}, {"web-2": None, "train-0": "a1"}),
        ({"action": "delete", "running": "Pod web-c1 on c1"}, {"web-c1": "c1", "train-0": "a1"}),
    ],
)
def test_losses(answered, fields, pods):
    answer = answered(question="lose", **fields).answer
    assert {pod.name: pod.node for pod in answer.pods} == pods
    if "device" in fields:
        assert [device.device for device in answer.pods[0].devices] == ["gpu-1", "nic-0"]


def test_a_sweep_leads_to_each_loss_and_that_to_what_to_add(answered, planner_client):
    sweep = answered(question="sweep", mode="drain", sweep_pool="cpu")
    assert sweep.summary.startswith("The cluster cannot absorb the drain of 2 of 2 nodes of cpu.")
    drain = answered(**form_at(planner_client, links(planner_client, sweep)["Pod by pod"]))
    assert (drain.scenario.name, drain.verdict) == ("What if I drain c2?", "does-not-fit")
    size = answered(**form_at(planner_client, links(planner_client, drain)["What should I add?"]))
    assert size.result["add"] == [{"like": "c1", "count": 1}]


def test_a_pending_pod_leads_to_more_like_it(snapshot, planner_client, run_jobs):
    planner_client.post(f"/snapshots/{snapshot.pk}/explain/")
    run_jobs()
    form = form_at(planner_client, links(planner_client, Run.objects.get())["How many more like train fit?"])
    assert (form["source"], form["workload"]) == ("workload", "Pod default/train-0")


def test_a_run_that_the_page_did_not_start_can_be_changed_there(snapshot, answered, planner_client, run_jobs):
    scenario = services.create_scenario("mine", snapshot, text(build.pod("p", cpu="8")))
    first = services.start_run(scenario, "size", {"candidates": [{"like": "b1", "price": 2}]})
    run_jobs()
    again = answered(**form_at(planner_client, links(planner_client, first)["Change the question"]))
    assert (again.draft, again.params) == (first.draft, first.params)


def test_which_is_better(submit, run_jobs, planner_client):
    url = submit(question="better", gpus=0, cpu="1", memory="1Gi", copies=3, selector="pool=gpu").url
    run_jobs()
    comparison = planner_client.get(f"{url}?json").json()
    assert (comparison["first"]["nodes"], comparison["second"]["nodes"]) == (3, 1)


@pytest.mark.parametrize(
    ("fields", "shown", "row"),
    [
        ({"question": "fit", **PAIRS}, "devices for its claims", "3,5,devices for its claims (3)"),
        ({"question": "domains", "copies": 3, **PAIRS}, "Where it goes in", "a,2,8,7,3,yes"),
        ({"question": "size", "copies": 6, "copy.a1": "on", **PAIRS}, "Each new node takes", ",1,,1"),
        ({"question": "size", "copy.a1": "on", "cpu": "9"}, "no number would do", ",0,,"),
        ({"question": "sweep", "each": "zone"}, "default/web-c1", "west,2,2,2,0,,"),
        ({"question": "waste"}, "No aligned NIC", "a1,2,no aligned NIC or peer device"),
    ],
)
def test_each_answer_has_a_page_a_report_and_downloads(answered, viewer_client, fields, shown, row):
    run = answered(**fields)
    for path in ("", "report/"):
        page = html.unescape(viewer_client.get(f"/runs/{run.pk}/{path}").text)
        assert run.summary.partition(". ")[0] in page
        assert shown in page
    assert row in viewer_client.get(f"/runs/{run.pk}/table.csv").text
    assert viewer_client.get(f"/runs/{run.pk}/answer.json").json()["summary"] == run.summary


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"memory": "16 GB"}, "16 GB"),
        ({"cpu": "1.5", "pinned": "on"}, "Only whole CPUs can be pinned."),
        ({"selector": "pool"}, "Write pool as KEY=VALUE."),
        ({"gpu": "dra:gone"}, "dra:gone (not available)"),
        ({"copies": "0"}, "greater than or equal to 1"),
        ({"source": "none"}, "Choose a workload to count."),
        ({"source": "shape"}, "no saved shape yet"),
        ({"source": "workload", "workload": "Job nothing"}, "the snapshot has no Job default/nothing"),
        ({"source": "workload", "workload": "Pod web-c1"}, 'add "on NODE"'),
        ({"source": "yaml", "draft": "a: [<b>"}, "line 1"),
        ({"source": "yaml", "draft": text(build.pod("p"), build.pod("q"))}, "the draft has 2"),
        ({"question": "size"}, "Choose from 1 to 24 kinds"),
        ({"question": "size", "copy.a1": "on", "like": "c1", "like_price": "3"}, "Price every candidate, or none."),
        ({"question": "size", "new": "on", "new_name": "a1"}, "a node is already called a1"),
        ({"question": "size", "new": "on", "new_cpus": 10, "new_topology_policy": "restricted"}, "divide evenly"),
        ({"question": "lose", "nodes": "c1 c9"}, "the snapshot has no node c9"),
        ({"question": "lose", "action": "taint", "nodes": "c1", "taint": "x=y"}, "KEY=VALUE:EFFECT"),
        ({"question": "lose", "action": "failDevice", "device_node": "c1", "device": "gpu-0"}, "c1 has no DRA device"),
        ({"question": "lose", "action": "scale", "running": "Pod train-0", "replicas": 1}, "Only these can be scaled"),
    ],
)
def test_a_mistake_is_named_and_nothing_typed_is_lost(submit, fields, message):
    response = submit(**{"new_gpu_model": "<typed>", "sweep_label": "also typed"} | fields)
    assert response.status_code == 422
    assert message in html.unescape(response.text)
    assert 'value="&lt;typed&gt;"' in response.text and 'value="also typed"' in response.text
    assert not Scenario.objects.exists()


def test_only_the_fields_that_a_question_reads_are_judged_and_asking_again_adds_no_scenario(answered):
    for _ in range(2):
        answered(question="waste", memory="lots", nodes="nowhere", copies="")
    assert (Scenario.objects.count(), Run.objects.count()) == (1, 2)


def test_searching(snapshot, planner_client):
    def found(**query):
        return [
            value for value, _ in planner_client.get(f"/snapshots/{snapshot.pk}/plan/search/", query).json()["found"]
        ]

    assert found(kind="nodes", q="A") == ["a1", "a2"]
    assert found(kind="devices", node="b1", q="nic") == ["nic-0", "nic-1"]
    assert found(kind="workloads") == ["Pod default/train-0", "Deployment default/web"]
    assert found(kind="workloads", q="c2") == ["Pod default/web-c2 on c2"]


def test_the_form_does_not_grow_with_the_cluster(snapshot, planner_client, monkeypatch):
    larger = stored(cluster_objects([f"a{number}" for number in range(1, 120)]), cluster="larger")
    monkeypatch.setattr(inventory.blobs, "part_ids", None)  # only reading a whole snapshot needs it
    small, large = (len(planner_client.get(f"/snapshots/{each.pk}/plan/").text) for each in (snapshot, larger))
    assert large < small + 200


def test_every_workload_and_pod_of_a_real_dump_can_be_counted(answered):
    objects = read_snapshot([Path(__file__).parents[1] / "data/kubectl-dumps/1.34.yaml"])
    dump = stored(objects, cluster="dump")
    names = [name for name, _ in workloads.search(dump, "", 100)]
    pods = [pod for pod in objects.pods.values() if pod.node and (pod.owner or ("",))[0] != "DaemonSet"]
    names += [f"Pod {pod.full_name} on {pod.node}" for pod in pods]
    assert len(names) == 5
    for name in names:
        for question in ("fit", "size"):
            like = {"like": dump.nodes.first().name, "copies": 2}
            assert answered(on=dump, question=question, source="workload", workload=name, **like).summary, name


POD = {"template": {"spec": build.pod_spec(resourceClaims=USES_PAIR, restartPolicy="Never")}}
TWO = POD | {"replicas": 2}


@pytest.mark.parametrize(
    ("api", "kind", "spec"),
    [
        (
            "jobset.x-k8s.io/v1alpha2",
            "JobSet",
            {"replicatedJobs": [{"name": "j", "replicas": 3, "template": {"spec": POD}}]},
        ),
        (
            "leaderworkerset.x-k8s.io/v1",
            "LeaderWorkerSet",
            {"leaderWorkerTemplate": {"size": 3, "workerTemplate": POD["template"]}},
        ),
        ("kubeflow.org/v1", "PyTorchJob", {"pytorchReplicaSpecs": {"Master": POD, "Worker": TWO}}),
        ("kubeflow.org/v2beta1", "MPIJob", {"mpiReplicaSpecs": {"Launcher": POD, "Worker": TWO}}),
        ("ray.io/v1", "RayCluster", {"headGroupSpec": POD, "workerGroupSpecs": [TWO | {"groupName": "g"}]}),
    ],
)
def test_a_second_training_job_of_three_pods_fits_whole_in_one_rack_and_two_need_a_node(answered, api, kind, spec):
    on = stored([*cluster_objects(), build.obj(api, kind, "llm", "default", spec=spec)], cluster="training")
    job = {"on": on, "source": "workload", "workload": f"{kind} default/llm"}
    domains = answered(question="domains", **job).result["domains"]
    assert [(each["value"], each["pods_placed"], each["fits"]) for each in domains] == [("a", 3, True), ("b", 2, False)]
    assert answered(question="size", copies=2, like="a1", **job).result["add"] == [{"like": "a1", "count": 1}]


def test_a_pool_that_no_label_names_alone_is_lost_by_its_nodes_names(answered):
    kind = {"node.kubernetes.io/instance-type": "large"}
    on = stored([build.node("a", labels=kind), build.node("b", labels=kind | {"pool": "own"})], cluster="mixed")
    drafts = [answered(on=on, question="lose", target="pool", pool=pool).draft for pool in ("large", "own")]
    assert [parse_draft(draft)[0].obj["steps"] for draft in drafts] == [
        [{"drain": {"nodes": ["a"]}}],
        [{"drain": {"selector": {"pool": "own"}}}],
    ]


@pytest.mark.parametrize("question", ["fit", "domains", "size", "sweep", "waste"])
def test_with_the_pods_hidden_no_question_says_yes(answered, viewer_client, question):
    nodes = [obj for obj in cluster_objects() if obj["kind"] != "Pod"]
    run = answered(on=stored([*nodes, hidden("Pod")], cluster="hidden"), question=question, like="a1", **PAIRS)
    assert run.verdict == "unknown", run.summary
    assert viewer_client.get(f"/runs/{run.pk}/").status_code == 200


@pytest.mark.parametrize("release", ["1.30", "1.31", "1.32", "1.33"])
def test_older_releases_take_the_form_and_copies_of_their_pods(answered, shared, release):
    """Three GPUs are free, one of them of the model that the pod inference claims."""
    dump = stored(read_snapshot([shared / f"samples/kubectl-dumps/{release}.yaml"]), cluster="dump")
    assert answered(on=dump, source="workload", workload="Pod inference on n1").result["count"] == 1
    if release != "1.30":
        assert answered(on=dump, cpu="100m", memory="64Mi").result["count"] == 3


def test_changing_an_upgrade_keeps_its_draft(snapshot, planner_api, planner_client, answered):
    draft = text(build.pod("beside"))
    body = {"pool": "cpu", "draft": draft}
    first = planner_api.post(f"/api/v1/snapshots/{snapshot.pk}/questions/upgrade/", body).json()
    form = (
        planner_client.get(f"/snapshots/{snapshot.pk}/plan/", {"from": first["id"]}).context["page"].derived["upgrade"]
    )
    again = answered(question="upgrade", **form.values | {"upgrade_max_surge": "1"})
    assert (again.draft, again.params["pool"], again.params["max_surge"]) == (draft, "cpu", 1)


def test_a_count_leads_to_what_one_copy_gets(answered, planner_client):
    counted = answered(question="fit", **PAIRS)
    run = answered(**form_at(planner_client, links(planner_client, counted)["What would one get?"]))
    (pod,) = (pod for pod in run.answer.pods if pod.origin == "draft")
    assert (run.title, pod.status, len(pod.devices)) == ("Does worker fit?", "scheduled", 2)
    assert "Change the question" in links(planner_client, run)


def test_a_viewer_simulates_a_manifest_and_saves_nothing(snapshot, viewer_client, run_jobs):
    typed = {"question": "simulate", "source": "yaml", "draft": text(build.workload("big", 1, cpu="999"))}
    started = viewer_client.post(f"/snapshots/{snapshot.pk}/plan/", typed)
    run_jobs()
    assert viewer_client.get(started.url).context["answer"].verdict == "does-not-fit"
    assert not Scenario.objects.exists()


def test_pods_that_no_purchase_helps_share_a_card_for_their_cause(answered, planner_client):
    snapshot = stored(
        [build.node("a"), *(build.pod(f"huge-{cpu}", cpu=str(cpu)) for cpu in (90, 91, 92))], cluster="few"
    )
    run = answered(on=snapshot, question="size", source="none", **{"copy.a": "on"})
    page = planner_client.get(run.get_absolute_url()).text
    assert len(run.result["explanations"]) == 3
    assert page.count('<details class="card explanation"') == 1 and "and 2 more" in page


@pytest.mark.parametrize("question", ["simulate", "fit", "size"])
def test_a_mistyped_domain_is_shown_beside_its_field(submit, question):
    page = submit(question=question, within="rak", **{"copy.a1": "on"}).context["page"]
    assert page.placement.errors == {"within": ["No node has the label rak. Did you mean rack?"]}
    assert not Run.objects.exists()


def test_the_editor_takes_a_domain_that_one_node_has_or_the_draft_gives(planner_client):
    snapshot = stored([build.node("a"), build.node("b", labels={"rack": "1"})])

    def send(within, *draft):
        form = {"snapshot": snapshot.pk, "within": within, "draft": text(build.pod("p"), *draft)}
        return planner_client.post("/scenarios/new/", form)

    assert send("row").context["form"].errors == {"within": ["No node has the label row."]}
    assert send("rack").status_code == send("row", build.node("c", labels={"row": "1"})).status_code == 302


def test_what_does_not_fit_the_banner_folds_away():
    banner = Banner("No.", "One more line.", ["The rest."])
    page = render_to_string("components/banner.html", {"verdict": "does-not-fit", "banner": banner})
    shown = re.sub("<details(?![^>]* open).*?</details>", "", page, flags=re.DOTALL)
    assert ("One more line." in shown, "The rest." in shown, "The rest." in page) == (True, False, True)


def test_a_link_to_a_pod_that_the_snapshot_lacks_offers_an_import(snapshot, planner_client, run_jobs):
    asked = planner_client.post(f"/clusters/{snapshot.cluster.name}/why/default/newer")
    run_jobs()
    assert "Import a newer one" in planner_client.get(asked.url, follow=True).text


def test_a_viewer_may_see_a_pods_scores(answered, viewer_client, run_jobs):
    address = f"/runs/{answered(question='simulate', gpus=0, cpu='1', memory='').pk}/pods/0/"
    viewer_client.post(address)
    run_jobs()
    assert "every filter" in viewer_client.get(address).text


def test_a_draft_of_changes_is_not_titled_as_a_fit(snapshot, planner_api):
    draft = text(changes_object([{"cordon": {"nodes": ["a1"]}}]))
    planner_api.post(f"/api/v1/snapshots/{snapshot.pk}/questions/simulate/", {"draft": draft})
    assert Run.objects.get().title == "What would the changes do?"
