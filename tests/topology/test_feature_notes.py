"""What a draft means for a pod that is pending for want of a declared feature."""

import pytest

from planner.engine.results import Options
from planner.engine.scheduler.cycle import Scheduler
from planner.engine.simulation.node_features import requeue_notes
from planner.engine.simulation.stage import staged
from tests.scheduler.test_declared_features import RESTART, declaring, restarting
from tests.support.build import changes, pod
from tests.topology.machines import world

QUEUED = "The draft re-queues default/p: "
SKIPPED = "The draft changes neither the features that nodes declare nor those needed by default/p."


@pytest.mark.parametrize(
    ("waiting", "drafted", "notes"),
    [
        (restarting(), declaring("b", RESTART), [QUEUED + "a node is added."]),
        (restarting(), declaring("a", RESTART), [QUEUED + "a node's declared features change."]),
        (restarting(), changes({"label": {"nodes": ["a"], "set": {"x": "y"}}}), [SKIPPED]),
        (restarting(), pod("p"), [QUEUED + "the features that the pod needs change."]),
        (pod("p"), restarting(), [QUEUED + "the features that the pod needs change."]),
        (restarting(), restarting(cpu="2"), [SKIPPED]),
        (restarting(), restarting("other"), []),
        (pod("p"), declaring("a", RESTART), []),
    ],
)
def test_a_draft_requeues_a_pod_only_by_changing_features(waiting, drafted, notes):
    place = world(declaring("a"), waiting)
    before = place.cluster.objects
    with staged(place, [drafted], Options()) as stage:
        assert requeue_notes(before, stage, Scheduler(stage.world.cluster, stage.world.devices)) == notes
