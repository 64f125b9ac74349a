"""Faults of older schedulers that are not reproduced still get a warning."""

import pytest

from tests.dra.support import ask, cluster, gpus
from tests.support.build import node_slice, request


@pytest.mark.parametrize(("version", "warned"), [("1.33", True), ("1.34", False)])
def test_admin_access_to_more_devices_than_there_are(version, warned):
    answer = ask(cluster(node_slice("a", gpus(1)), version=version), request(count=2, adminAccess=True))
    assert answer.pods[0].status == "unschedulable"
    assert any("one device several times" in warning for warning in answer.warnings) == warned


@pytest.mark.parametrize(("version", "warned"), [("1.31", True), ("1.32", False)])
def test_all_devices_beside_an_older_generation(version, warned):
    older = node_slice("a", gpus(1), pool={"name": "a", "generation": 0, "resourceSliceCount": 1})
    older["metadata"]["name"] = "older"
    answer = ask(cluster(older, node_slice("a", gpus(2)), version=version), request(allocationMode="All"))
    assert len(answer.pods[0].devices) == 2
    assert any("at random" in warning for warning in answer.warnings) == warned
