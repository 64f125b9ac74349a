"""Names, namespaces, bases and Helm hooks."""

import pytest

from planner.kube.errors import InputError
from tests.support.build import changes, node, pod, workload
from tests.support.simulation import answer_for, nodes_of, priority_class, running
from tests.support.workloads import changed, job, live, version


def without_namespace(made):
    return made | {"metadata": {"name": made["metadata"]["name"]}}


def hook(made, phases):
    return made | {"metadata": made["metadata"] | {"annotations": {"helm.sh/hook": phases}}}


def test_a_namespace_is_for_objects_and_steps_that_name_none():
    draft = [without_namespace(workload("web", 1)), pod("own")]
    draft.append(changes({"scale": {"kind": "Deployment", "name": "web", "replicas": 2}}))
    found = {(each.namespace, each.name) for each in answer_for([node("a")], draft, namespace="shop").pods}
    assert found == {("shop", "web-0"), ("shop", "web-1"), ("default", "own")}


def test_each_generated_name_is_a_new_object():
    unnamed = job("x") | {"metadata": {"generateName": "train-"}}
    answer = answer_for([node("a"), *live(job("train"), "a")], [unnamed, unnamed])
    assert (list(nodes_of(answer)), answer.removed) == (["train-2-0", "train-3-0"], [])


def test_an_immutable_field_is_refused():
    web = workload("web", 1)
    moved = changed(workload("web", 1), selector={"matchExpressions": [{"key": "app", "operator": "Exists"}]})
    with pytest.raises(InputError, match=r"Deployment default/web: spec\.selector: is immutable"):
        answer_for([node("a"), *live(web, "a")], [moved])


def test_what_only_the_base_has_is_deleted():
    old, kept, new = (workload(name, 1, cpu="4") for name in ("old", "kept", "new"))
    snapshot = [node("a"), *live(old, "a"), *live(kept, "a")]
    assert answer_for(snapshot, [kept, new]).verdict == "does-not-fit"
    answer = answer_for(snapshot, [kept, new], base=[old, kept])
    assert (answer.verdict, answer.removed) == ("fits", ["default/old-v1-0"])


def test_a_hook_runs_in_its_own_phase_or_not_at_all():
    web = workload("web", 1, cpu="4")
    hooks = [hook(job(name, cpu="4"), name) for name in ("post-install", "pre-install", "pre-upgrade", "pre-delete")]
    hooks.append(hook(pod("test", cpu="99"), "test"))
    installed = answer_for([node("a")], [*hooks, web])
    assert (sorted(nodes_of(installed)), installed.verdict) == (["post-install-0", "pre-install-0", "web-0"], "fits")
    upgraded = answer_for([node("a"), *live(web, "a")], [*hooks, version(web, 2)])
    assert (list(nodes_of(upgraded)), upgraded.verdict) == (["pre-upgrade-0", "web-0"], "fits")


def test_a_hook_after_the_release_needs_room_beside_it():
    draft = [hook(job("seed", cpu="5"), "post-install,post-upgrade"), workload("web", 1, cpu="5")]
    assert nodes_of(answer_for([node("a")], draft)) == {"web-0": "a", "seed-0": None}


@pytest.mark.parametrize("owner", ["ReplicaSet/old", None])
def test_strict_fails_a_draft_whose_victim_finds_no_node(owner):
    snapshot = [node("a"), priority_class("high", 9), running("old", "a", owner, cpu="8")]
    draft = [pod("p", priorityClassName="high")]
    assert [answer_for(snapshot, draft, strict=strict).verdict for strict in (False, True)] == ["fits", "does-not-fit"]
