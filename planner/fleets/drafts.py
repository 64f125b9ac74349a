"""Scenarios that start from a button or a form of the fleet page."""

from django.db import transaction

from planner.accounts.models import User
from planner.engine.fleet import manifests
from planner.fleets import hubs
from planner.inventory.models import Snapshot
from planner.kube.kinds import Obj, dig, labels_of, name_of, namespace_of
from planner.scenarios import services as scenarios
from planner.scenarios.models import Run, Scenario
from planner.sources.writing import dump_yaml_documents


def joined(*texts: str) -> str:
    """YAML texts as the documents of one draft."""
    return "---\n".join(text.strip("\n").removeprefix("---\n") + "\n" for text in texts if text.strip())


def as_written(obj: Obj) -> Obj:
    """An object of the hub without what its API server added, to start a draft from."""
    written = manifests.manifest(
        obj["kind"], name_of(obj), namespace_of(obj), labels_of(obj), spec=obj.get("spec") or {}
    )
    if annotations := dig(obj, "metadata", "annotations"):
        written["metadata"]["annotations"] = annotations
    return written


def save(name: str, snapshot: Snapshot | None, draft: str, user: User) -> Scenario:
    """With no snapshot, the scenario is about the imported clusters."""
    return scenarios.create_scenario(name, snapshot or hubs.store_stand_in(user), draft, user)


@transaction.atomic
def simulate(name: str, snapshot: Snapshot | None, draft: str, user: User) -> Run:
    return scenarios.start_run(save(name, snapshot, draft, user), user=user)


@transaction.atomic
def retire_in(run: Run, cluster: str, user: User) -> Run:
    """The run's draft again, as a new scenario in which this cluster is gone."""
    draft = joined(run.draft, dump_yaml_documents([manifests.deletion("ManagedCluster", cluster)]))
    scenario = save(f"{run.title}, without {cluster}", run.snapshot, draft, user)
    return scenarios.start_run(scenario, options=run.options, user=user)
