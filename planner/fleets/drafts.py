"""Scenarios that start from a button or a form of the fleet page."""

from django.db import transaction

from planner.accounts.models import User
from planner.engine.fleet import manifests
from planner.engine.fleet.draft import workload_of
from planner.fleets import hubs
from planner.inventory.models import Snapshot
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, annotations_of, labels_of, name_of, namespace_of
from planner.kube.kinds.fleet import WITHHELD
from planner.questions.fleet_fit import ANY_CLUSTER
from planner.scenarios import services as scenarios
from planner.scenarios import unsaved
from planner.scenarios.checking import suggested_name
from planner.scenarios.credentials import storable_draft
from planner.scenarios.models import SIMULATE, Run, Scenario
from planner.scenarios.plans.asking import checked_draft
from planner.sources.writing import dump_yaml_documents


def joined(*texts: str) -> str:
    """YAML texts as the documents of one draft."""
    return "---\n".join(text.strip("\n").removeprefix("---\n") + "\n" for text in texts if text.strip())


def as_written(obj: Obj) -> Obj:
    """An object of the hub without what its API server added, to start a draft from."""
    written = manifests.manifest(
        obj["kind"], name_of(obj), namespace_of(obj), labels_of(obj), spec=obj.get("spec") or {}
    )
    if annotations := {key: value for key, value in annotations_of(obj).items() if value != WITHHELD}:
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


def check_workload(text: str) -> list[Obj]:
    """Raises InputError with the first mistake, while the user still has the form."""
    storable_draft(text)
    return checked_draft(None, text)


def try_everywhere(text: str, user: User) -> Run:
    """Which of the imported clusters fit this? It is asked through a Placement that chooses them all."""
    draft = check_workload(text)
    if not workload_of(draft):
        raise InputError("this needs a pod, a workload or a claim, and the draft has none")
    if len(workload_of(draft)) < len(draft):
        raise InputError("leave out Changes and a hub's objects, since those are about one cluster")
    placement = manifests.manifest("Placement", ANY_CLUSTER, "default", spec={"clusterSets": [manifests.GLOBAL_SET]})
    name = f"Which clusters fit {suggested_name(text)}?"
    with transaction.atomic():
        whole = joined(dump_yaml_documents([placement]), text)
        hub = hubs.store_stand_in(user)
        if not user.can("planner"):
            return unsaved.start(name, hub, SIMULATE, whole, {}, {}, user)
        scenario = scenarios.create_scenario(name, hub, whole, user, from_plan=True)
        return scenarios.start_run(scenario, user=user)
