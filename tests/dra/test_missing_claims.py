"""A dump whose running pods name claims that it lacks: what their nodes have free is unknown."""

from planner.engine.dra.catalog import build_catalog, count_matches
from planner.engine.dra.findings import findings
from planner.engine.dra.views import device_views
from planner.library import ask
from tests.dra.support import cluster, gpus, user, world
from tests.support.build import GPU, HOST, changes, claim, claim_template, node_slice, request
from tests.support.simulation import answer_for

DUMP = cluster(
    node_slice("a", gpus(4)),
    node_slice("b", gpus(2)),
    user("holder", "absent", nodeName="a"),
    claim_template("one"),
    nodes=("a", "b"),
)


def wanting(count):
    return [claim("c", request(count=count)), user("p", "c")]


def test_only_that_nodes_devices_are_unknown():
    devices = world(DUMP).devices
    assert {(view.state, view.reason) for view in device_views(devices, 0)} == {
        ("unknown", "the snapshot lacks the claim absent of the running pod default/holder")
    }
    assert {view.state for view in device_views(devices, 1)} == {"free"}
    assert [note.obj for note in findings(devices) if note.code == "claim-missing"] == ["Pod default/holder"]
    assert count_matches(build_catalog(devices), GPU, []).free is None


def test_a_pod_goes_where_it_is_sure_to_fit_and_is_otherwise_unknown():
    outcomes = [answer_for(DUMP, wanting(count), explain=True).pods[0] for count in (2, 3, 5)]
    assert [(pod.status, pod.node) for pod in outcomes] == [
        ("scheduled", "b"),
        ("unknown", None),
        ("unschedulable", None),
    ]


def test_the_doubt_goes_with_the_pod_and_comes_back_after_the_question():
    cluster = world(DUMP)
    gone = changes({"delete": {"kind": "Pod", "name": "holder", "namespace": "default"}})
    assert ask("simulate", cluster, [gone, *wanting(4)], {}).verdict == "fits"
    assert ask("simulate", cluster, wanting(4), {}).verdict == "unknown"


def test_counts_are_not_given_as_exact():
    cluster = world(DUMP)
    assert ask("domains", cluster, [], {"label": HOST}).verdict == "unknown"
    assert ask("waste", cluster, [], {}).verdict == "unknown"
    copies = ask("fit", cluster, [user("p", template="one")], {})
    assert (copies.count, copies.at_least) == (2, True)


def test_a_finished_pod_holds_nothing():
    done = user("holder", "absent", nodeName="a") | {"status": {"phase": "Succeeded"}}
    assert answer_for([*DUMP, done], wanting(4)).verdict == "fits"
