"""Drafted objects that differ only in their names share work, and each is still itself."""

from tests.support.build import HOST, annotated, claim, device, device_class, node, node_slice, pod, request
from tests.support.simulation import answer_for, nodes_of

GPUS = [node("a"), device_class(), node_slice("a", [device(f"gpu-{number}") for number in range(4)])]


def using(name, claim_name):
    return pod(name, resourceClaims=[{"name": "gpu", "resourceClaimName": claim_name}])


def test_each_pod_has_its_own_claim():
    claims = [claim("one"), claim("other"), claim("pair", request(count=2))]
    answer = answer_for(GPUS, [*claims, using("p", "one"), using("q", "pair"), using("r", "other"), using("s", "none")])
    held = {result.name: [each.claim for each in result.devices] for result in answer.pods}
    assert held == {"p": ["one"], "q": ["pair", "pair"], "r": ["other"], "s": []}


def test_only_a_claims_name_is_set_aside():
    nodes = [node(name, labels={"resourceClaimName": name}) for name in "ab"]
    draft = [pod(f"on-{name}", nodeSelector={"resourceClaimName": name}) for name in "ba"]
    assert nodes_of(answer_for(nodes, draft)) == {"on-a": "a", "on-b": "b"}


def test_each_of_several_refused_pods_is_refused():
    answer = answer_for([node("a")], [pod(name, priorityClassName="absent") for name in "pq"])
    assert [(result.name, result.status) for result in answer.pods] == [("p", "error"), ("q", "error")]


def test_like_hooks_are_all_skipped():
    tests = [annotated(pod(name), {"helm.sh/hook": "test"}) for name in "pq"]
    assert nodes_of(answer_for([node("a")], [*tests, pod("r", nodeSelector={HOST: "a"})])) == {"r": "a"}
