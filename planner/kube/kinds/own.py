"""Stowplan's own documents."""

from planner.kube.fields import ANY, TIME
from planner.kube.record import Kind

KINDS = [
    Kind("SnapshotInfo", "stowplan", "", False, {"serverVersion": str, "takenAt": TIME}, nameless=True),
    Kind("Changes", "stowplan", "", False, {"steps": ANY}, nameless=True),
]
