import pytest
from django.urls import reverse

from tests.support.build import node
from tests.support.simulation import running
from tests.support.snapshots import stored

pytestmark = pytest.mark.django_db


def test_each_import_is_compared_with_its_cluster(viewer_client):
    snapshot = stored([node("a"), running("fine", "a"), running("odd", "a", nodeSelector={"pool": "<b>"})])
    assert "agrees with this cluster on 1 of 2" in viewer_client.get(snapshot.get_absolute_url()).text
    assert "The pod asks for pool=&lt;b&gt;." in viewer_client.get(reverse("snapshot-report", args=[snapshot.pk])).text
