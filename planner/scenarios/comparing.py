"""Comparing runs, and the pair of runs that sets spreading against bin-packing."""

import copy

from django.db import transaction

from planner.accounts.models import User
from planner.engine.planning.compare import Comparison, compare
from planner.inventory import selectors as inventory
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.structure import checked
from planner.scenarios import services
from planner.scenarios.models import SIMULATE, Run, Scenario
from planner.sources.files import gc_paused, parse_draft
from planner.sources.writing import dump_yaml, dump_yaml_documents

CONFIGURATION = "KubeSchedulerConfiguration"
STRATEGIES = {"spreading": "LeastAllocated", "bin-packing": "MostAllocated"}


def names_of(first: Run, second: Run) -> tuple[str, str]:
    if first.variant and second.variant and first.variant != second.variant:
        return first.variant, second.variant
    return f"run {first.pk}", f"run {second.pk}"


def compare_runs(first: Run, second: Run) -> Comparison:
    for run in (first, second):
        if not run.has_answer:
            raise InputError(f"Run {run.pk} is not a finished simulation.")
    with gc_paused():
        return compare(first.answer, second.answer, names_of(first, second))


@transaction.atomic
def start_strategies(scenario: Scenario, user: User | None) -> list[Run]:
    """One run for each strategy: the draft, followed by the scheduler's configuration with that scoring."""
    objects = [document.obj for document in parse_draft(scenario.draft)]
    stored = inventory.cluster_objects(scenario.snapshot, [CONFIGURATION]).of(CONFIGURATION)
    base = next((checked(obj) for obj in reversed([*stored, *objects]) if obj["kind"] == CONFIGURATION), {})
    stocks = scenario.snapshot.typed_summary.totals.devices
    resources = ["cpu", "memory", *sorted({stock.driver for stock in stocks if stock.source == "plugin"})]
    text = scenario.draft
    if text.lstrip().startswith(("{", "[")) or any(obj["kind"] == CONFIGURATION for obj in objects):
        text = dump_yaml_documents([obj for obj in objects if obj["kind"] != CONFIGURATION])
    last = scenario.runs.listed().filter(question=SIMULATE).first()
    return [
        services.start_run(
            scenario,
            options=last.options if last else None,
            user=user,
            draft=f"{text}\n---\n{dump_yaml(_configured(base, strategy, resources))}",
            variant=variant,
        )
        for variant, strategy in STRATEGIES.items()
    ]


def _configured(base: Obj, strategy: str, resources: list[str]) -> Obj:
    """The configuration with this scoring in every profile, and the rest as it was."""
    profiles = copy.deepcopy(base.get("profiles")) or [{"schedulerName": "default-scheduler"}]
    for profile in profiles:
        scoring = {"type": strategy, "resources": [{"name": name, "weight": 1} for name in resources]}
        _arguments(profile, "NodeResourcesFit")["scoringStrategy"] = scoring
        if strategy == "MostAllocated":
            # Both of these defaults pull replicas apart, and together they outweigh the packing.
            _arguments(profile, "PodTopologySpread").update(defaultingType="List", defaultConstraints=[])
            score = profile.setdefault("plugins", {}).setdefault("score", {})
            score.setdefault("disabled", []).append({"name": "NodeResourcesBalancedAllocation"})
    return {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": CONFIGURATION, **base, "profiles": profiles}


def _arguments(profile: Obj, plugin: str) -> Obj:
    entries = profile.setdefault("pluginConfig", [])
    entry = next((entry for entry in entries if entry.get("name") == plugin), None)
    if entry is None:
        entries.append(entry := {"name": plugin})
    return entry.setdefault("args", {})
