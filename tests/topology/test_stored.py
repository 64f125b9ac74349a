"""Topology that is kept for a cluster's later snapshots."""

import pytest

from planner.inventory import services, worlds
from planner.inventory.models import Cluster
from planner.inventory.topologies import store_topologies, with_stored_topologies
from planner.kube.objects import ObjectSet
from tests.support import build
from tests.topology.machines import machine

pytestmark = pytest.mark.django_db

NODE, LAYOUT = machine()
KNOWN = {"topologyManagerPolicy": "restricted"}


def config(settings, origin):
    sources = {"kubeletConfig": {"origin": origin}}
    return build.obj("stowplan/v1", "NodeTopology", "n", kubeletConfig=settings, sources=sources)


@pytest.mark.parametrize(
    ("pushed", "kept"),
    [
        (config({}, "/configz"), KNOWN),
        (config({"cpuManagerPolicy": "static"}, "a file"), KNOWN),
        (config({"cpuManagerPolicy": "static"}, "/configz"), {"cpuManagerPolicy": "static"}),
        (config({"topologyManagerPolicy": "none"}, "a file"), {"topologyManagerPolicy": "none"}),
    ],
)
def test_a_configuration_that_says_less_leaves_a_known_one(pushed, kept):
    cluster = services.ensure_cluster("edge")
    store_topologies(cluster, [config(KNOWN, "/configz")])
    store_topologies(cluster, [pushed])
    (joined,) = with_stored_topologies(ObjectSet([NODE]), cluster).of("NodeTopology")
    assert joined["kubeletConfig"] == kept


@pytest.mark.parametrize("own", [[], [config(KNOWN, "/configz")]], ids=["alone", "beside the dump's own"])
def test_a_wrong_upload_can_be_taken_out_again(planner_client, planner_api, viewer_api, run_jobs, own):
    cluster = services.ensure_cluster("edge")
    store_topologies(cluster, [LAYOUT])
    snapshot = services.commit(services.prepare_snapshot(ObjectSet([NODE, *own]), cluster), cluster)
    page, route = f"/snapshots/{snapshot.pk}/topology/", "/api/v1/clusters/edge/topologies/n/"
    assert "Remove n" in planner_client.get(page).text
    assert "Removed from" in planner_client.post(page + "remove/", {"node": "n"}, follow=True).text
    planner_client.post(page + "snapshot/")
    run_jobs()
    assert worlds.load_objects(Cluster.objects.get().latest).of("NodeTopology") == own

    store_topologies(cluster, [LAYOUT])
    assert [api.delete(route).status_code for api in (viewer_api, planner_api, planner_api)] == [403, 204, 404]
