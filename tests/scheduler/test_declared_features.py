import pytest

from planner.engine.scheduler.framework import Change, Event
from planner.engine.scheduler.plugins.nodedeclaredfeatures import NodeDeclaredFeatures
from planner.engine.world import World
from planner.kube.features import Feature, needed_features
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod
from tests.support.build import node, pod
from tests.support.simulation import answer_for, configuration, explanation_of, nodes_of

RESTART, USER_NAMESPACES = "RestartAllContainersOnContainerExits", "UserNamespacesHostNetworkSupport"


def declaring(name, *features, version="v1.36.0"):
    return node(name, version=version, status={"declaredFeatures": list(features)})


def restarting(name="p", **spec):
    made = pod(name, **spec)
    rule = {"action": "RestartAllContainers", "exitCodes": {"operator": "In", "values": [42]}}
    made["spec"]["containers"][0] |= {"restartPolicy": "Never", "restartPolicyRules": [rule]}
    return made


def test_needs_are_inferred_from_the_spec():
    def needs(made):
        return needed_features(Pod.from_object(made).shape, (1, 36))

    mounting = pod("p")
    mounting["spec"]["containers"][0]["volumeMounts"] = [{"name": "v", "bindMountOptions": ["noexec"]}]
    assert needs(pod("p", hostNetwork=True)) == []
    assert needs(restarting()) == [RESTART]
    assert needs(restarting(hostNetwork=True, hostUsers=False)) == [RESTART, USER_NAMESPACES]
    assert needs(mounting) == ["VolumeBindMountOptions"]


def test_a_feature_is_dropped_past_its_max_version():
    registry = [Feature("Old", lambda shape: True, (1, 33)), Feature("New", lambda shape: True, (1, 38))]
    shape = Pod.from_object(pod("p")).shape
    assert needed_features(shape, (1, 33), registry) == ["New", "Old"]
    assert needed_features(shape, (1, 34), registry) == ["New"]


def test_only_a_node_with_every_needed_feature_passes():
    nodes = [declaring("a"), declaring("b", RESTART), declaring("c", RESTART, USER_NAMESPACES, "Other")]
    answer = answer_for(nodes, [restarting(hostNetwork=True, hostUsers=False)], explain=True)
    assert {name: verdict.fits for name, verdict in answer.pods[0].nodes.items()} == {"a": False, "b": False, "c": True}


def test_the_missing_features_are_named():
    answer = answer_for([declaring("a"), declaring("b", RESTART)], [restarting(hostNetwork=True, hostUsers=False)])
    assert answer.pods[0].message == "0/2 nodes are available: 2 node(s) didn't match Pod's required features."
    explanation = explanation_of(answer, "p")
    assert {reason.detail: reason.nodes for reason in explanation.reasons} == {
        f"They do not declare {RESTART}.": ["a"],
        f"They do not declare {USER_NAMESPACES}.": ["a", "b"],
    }
    assert "a node's declared features change" in explanation.unblocked_by


def test_the_plugin_is_skipped_when_nothing_is_needed_or_it_is_off():
    off = configuration({"plugins": {"multiPoint": {"disabled": [{"name": "NodeDeclaredFeatures"}]}}})
    assert nodes_of(answer_for([declaring("a")], [pod("p")])) == {"p": "a"}
    assert nodes_of(answer_for([declaring("a"), off], [restarting()])) == {"p": "a"}
    assert nodes_of(answer_for([declaring("a", version="v1.35.0")], [restarting()])) == {"p": "a"}
    assert nodes_of(answer_for([declaring("a", "Other", version="v1.35.0")], [restarting()])) == {"p": None}


def test_a_drafted_node_with_the_feature_unblocks_a_pending_pod():
    answer = answer_for([declaring("a"), restarting()], [declaring("a", RESTART)])
    assert nodes_of(answer) == {"p": "a"}


@pytest.fixture
def plugin():
    world = World(ObjectSet([declaring("a")]))
    return NodeDeclaredFeatures(world.cluster, world.devices, {})


def test_node_hints(plugin):
    waiting = Pod.from_object(restarting())
    assert plugin.could_help(waiting, Event(Change.NODE_ADDED, new=declaring("b", RESTART)))
    assert plugin.could_help(waiting, Event(Change.NODE_UPDATED, declaring("a"), declaring("a", RESTART)))
    assert not plugin.could_help(waiting, Event(Change.NODE_UPDATED, declaring("a", RESTART), declaring("a", RESTART)))


def test_pod_hints(plugin):
    plain, needy = Pod.from_object(pod("p")), Pod.from_object(restarting())
    assert plugin.could_help(plain, Event(Change.POD_UPDATED, plain, needy))
    assert plugin.could_help(needy, Event(Change.POD_UPDATED, needy, plain))
    assert not plugin.could_help(needy, Event(Change.POD_UPDATED, needy, needy))
    assert not plugin.could_help(Pod.from_object(pod("other")), Event(Change.POD_UPDATED, plain, needy))


def test_a_pod_is_tried_again_when_its_needs_cannot_be_inferred(plugin):
    plugin.cluster.version = None
    waiting = Pod.from_object(pod("p"))
    assert plugin.could_help(waiting, Event(Change.POD_UPDATED, waiting, waiting))
    assert any("target version cannot be nil" in warning for warning in plugin.warnings)
