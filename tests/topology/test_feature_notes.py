"""What a draft means for a pod that is pending for want of a declared feature."""

import pytest

from planner.questions.simulate import simulate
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
    answer = simulate(world(declaring("a"), waiting), [drafted])
    assert [note for note in answer.assumptions if note.startswith("The draft ")] == notes
