"""Advice that is marked as checked holds when it is followed."""

import random
import re

import msgspec
import pytest

from planner.engine.results import Options
from planner.engine.world import World
from planner.kube.objects import ObjectSet
from planner.questions import ask
from planner.questions.edits import edited
from tests.dra.support import cluster, gpus, held, user
from tests.support.build import HOST, changes, claim, claim_template, node, node_slice, obj, pod, request, workload
from tests.support.simulation import running
from tests.topology.machines import machine, pinned

GPU, TAINT = "nvidia.com/gpu", {"key": "reserved", "value": "ml", "effect": "NoSchedule"}


def asked(snapshot, draft, question="simulate", params=None, **options):
    return ask(question, World(ObjectSet(snapshot)), draft, params, Options(**options))


def tips(answer):
    return [suggestion for explanation in answer.explanations for suggestion in explanation.suggestions]


def followed(snapshot, draft, tip, **options):
    """On a fresh World, with the edit as a script would read it from the answer."""
    edit = msgspec.json.decode(msgspec.json.encode(tip.edit), type=type(tip.edit))
    return asked(snapshot, edited(draft, edit), **options, topology_aware=edit.topology_aware)


def only_tip(snapshot, draft, **options):
    (tip,) = tips(asked(snapshot, draft, **options))
    assert tip.checked and followed(snapshot, draft, tip, **options).verdict == "fits"
    return tip


def test_a_smaller_request_gets_through_the_kubelet():
    assert only_tip(machine(cores=8), [pinned("p", 20)]).text.startswith("Asking for 8 CPUs instead of 20 CPUs")


@pytest.mark.parametrize("whole", [False, True])
def test_a_smaller_request_places_every_replica(whole):
    tip = only_tip([node("a"), node("b")], [workload("w", 4, cpu="10")], all_or_nothing=whole)
    assert tip.text == "Asking for 4 CPUs instead of 10 CPUs, all 4 pods would fit."


def test_a_change_that_places_only_some_replicas_is_not_offered():
    nodes = [node("a", taints=[TAINT])]
    assert tips(asked(nodes, [workload("w", 3, cpu="4")])) == []
    assert only_tip(nodes, [workload("w", 2, cpu="4")]).text.startswith("Tolerating reserved=ml")


def test_a_pod_of_several_containers_is_told_which_to_shrink():
    drafted = pod("p", "9")
    drafted["spec"]["containers"].append({"name": "proxy", "image": "x", "resources": {"requests": {"cpu": "1"}}})
    drafted["spec"]["containers"][0]["env"] = [{"name": "KEY", "value": "hunter2"}]
    tip = only_tip([node("a")], [drafted])
    assert "(7 CPUs for app)" in tip.text and b"hunter2" not in msgspec.json.encode(tip)


def test_a_pending_pod_keeps_its_claim_so_both_are_recreated():
    waiting = user("p", template="t") | {
        "status": {"resourceClaimStatuses": [{"name": "dev", "resourceClaimName": "p-x"}]}
    }
    snapshot = cluster(
        node_slice("a", gpus(2)), claim_template("t", request(count=3)), claim("p-x", request(count=3)), waiting
    )
    tip = only_tip(snapshot, [])
    assert re.fullmatch(r"With count 2 .* It takes recreating the claim template t and Pod/p\.", tip.text)
    assert [len(result.devices) for result in followed(snapshot, [], tip).pods] == [2]


def test_releasing_a_claim_deletes_its_pod():
    snapshot = cluster(node_slice("a", gpus(1)), held("old", "gpu-0", by="o"), user("o", "old", nodeName="a"))
    assert "were released" in only_tip(snapshot, [claim("c"), user("p", "c")]).text


def test_a_job_in_the_cluster_is_recreated():
    template = workload("j", 1, cpu="12", restartPolicy="Never")["spec"]["template"]
    waiting = pod("j-x", "12", labels={"app": "j"})
    waiting["metadata"]["ownerReferences"] = [
        {"apiVersion": "batch/v1", "kind": "Job", "name": "j", "controller": True}
    ]
    snapshot = [node("a"), obj("batch/v1", "Job", "j", "default", spec={"template": template}), waiting]
    assert only_tip(snapshot, []).text.endswith("It takes recreating Job/j.")


def test_another_questions_advice_is_checked_by_asking_it_again():
    nodes = [node(name, labels={"rack": name}) for name in "ab"]
    (tip,) = asked(nodes, [workload("w", 2, cpu="5")], "domains", {"label": "rack"}).explanation.suggestions
    assert tip.checked and "3 CPUs" in tip.text


def test_a_draft_too_large_to_try_again_gets_advice_that_is_not_marked_as_checked(monkeypatch):
    monkeypatch.setattr("planner.questions.advice._UNITS", 2)
    (tip,) = tips(asked([node("a", taints=[TAINT])], [workload("w", 3)]))
    assert tip.edit and not tip.checked


def scenario(seed):
    chance = random.Random(seed)
    snapshot = cluster(nodes=())
    for name in "abcd"[: chance.randint(1, 4)]:
        labels = {"pool": chance.choice("xy")}
        if chance.random() < 0.3:
            made = machine(name, cores=chance.choice([4, 6]))
            made[0]["metadata"]["labels"] |= labels
        else:
            made = [node(name, chance.choice("468"), labels=labels, extra={GPU: str(chance.randint(0, 4))})]
            made.append(running(f"on-{name}", name, cpu=chance.choice(["500m", "2"])))
        made[0]["spec"] = chance.choice([{}, {}, {"taints": [TAINT]}, {"unschedulable": True}])
        snapshot += [*made, node_slice(name, gpus(chance.randint(1, 4)))]
    term = {"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": "w"}}}
    wishes = [
        {"nodeSelector": {"pool": chance.choice("xyz")}},
        {"extra": {GPU: str(chance.randint(1, 5))}},
        {"resourceClaims": [{"name": "dev", "resourceClaimTemplateName": "t"}]},
        {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}},
        {"guaranteed": True},
    ]
    spec = {key: value for wish in chance.sample(wishes, chance.randint(0, 2)) for key, value in wish.items()}
    drafted = workload("w", chance.randint(1, 4), cpu=chance.choice("12359"), **spec)
    return snapshot, [claim_template("t", request(count=chance.randint(1, 5))), drafted], chance.random() < 0.3


def by_its_words(draft, text):
    """The draft as someone would change it who read only the sentence, or None for other sorts of advice."""
    template, drafted = msgspec.json.decode(msgspec.json.encode(draft))
    spec = drafted["spec"]["template"]["spec"]
    if found := re.match(r"(?:Asking for|With) ([\d.]+) (?:CPUs?|of (\S+)) instead", text):
        for side in spec["containers"][0]["resources"].values():
            side |= {name: found[1] for name in side if name == (found[2] or "cpu")}
    elif found := re.match(r"With count (\d+)", text):
        template["spec"]["spec"]["devices"]["requests"][0]["exactly"]["count"] = int(found[1])
    elif text.startswith("Tolerating"):
        spec["tolerations"] = [TAINT]
    elif text.startswith("Without the nodeSelector"):
        del spec["nodeSelector"]
    else:
        return None
    return [template, drafted]


def test_checked_advice_holds_when_followed():
    by_edit = by_words = 0
    for seed in range(150):
        snapshot, draft, whole = scenario(seed)
        for tip in tips(asked(snapshot, draft, all_or_nothing=whole)):
            if tip.checked:
                assert followed(snapshot, draft, tip, all_or_nothing=whole).verdict == "fits", (seed, tip.text)
                by_edit += 1
                if changed := by_its_words(draft, tip.text):
                    assert asked(snapshot, changed, all_or_nothing=whole).verdict == "fits", (seed, tip.text)
                    by_words += 1
    assert by_edit > by_words > 30


def test_why_checks_its_advice_too():
    answer = asked([node("a", taints=[TAINT]), pod("p"), pod("q", "20")], [], "why", {"name": "default/p"})
    assert [(tip.checked, tip.edit.added[0]["metadata"]["name"]) for tip in answer.suggestions] == [(True, "p")]


@pytest.mark.parametrize("step", ["drain", "cordon"])
@pytest.mark.parametrize("cordoned_already", [False, True])
def test_advice_never_undoes_the_drafts_own_cordon(step, cordoned_already):
    nodes = [node("a", unschedulable=cordoned_already), node("spare", unschedulable=True)]
    draft = [changes({step: {"nodes": ["a"]}}), *([pod("new")] if step == "cordon" else [])]
    answer = asked([*nodes, running("p", "a", "ReplicaSet/web")], draft)
    assert [tip.text for tip in tips(answer)] == ["If spare were uncordoned, 1 node would fit."]
