"""The form that writes a Placement. Its choices come from the hub."""

from collections import Counter
from typing import Any

from django import forms

from planner.engine.fleet import manifests
from planner.engine.fleet.overview import Overview
from planner.engine.fleet.schema import SET_LABEL
from planner.fleets.drafts import check_workload
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.web.fleet.fields import MonoField, NameField, SelectorField

# Each weight's field, its prioritizer, and the weight that it has unless told otherwise.
_BUILT_INS = {
    "steady": ("Steady", 1),
    "balance": ("Balance", 1),
    "cpu": ("ResourceAllocatableCPU", 0),
    "memory": ("ResourceAllocatableMemory", 0),
}
_MOST_SUGGESTIONS, _MOST_TAINTS = 200, 12


def _weight(label: str, initial: int, help_text: str) -> forms.IntegerField:
    return forms.IntegerField(
        label=label, initial=initial, min_value=-10, max_value=10, required=False, help_text=help_text
    )


def _selector(expressions: list[Obj]) -> Obj:
    """As people write one: plain equalities go under matchLabels."""
    labels, rest = {}, []
    for each in expressions:
        if each["operator"] == "In" and len(each["values"]) == 1 and each["key"] not in labels:
            labels[each["key"]] = each["values"][0]
        else:
            rest.append(each)
    return _filled(matchLabels=labels, matchExpressions=rest)


def _filled(**fields: Any) -> Obj:
    return {name: value for name, value in fields.items() if value or value == 0}


class PlacementForm(forms.Form):
    name = NameField(max_length=63, initial="my-placement")
    namespace = NameField(max_length=63, suggest="fleet-namespaces")
    cluster_set = forms.ChoiceField(label="From the set", required=False)
    count = forms.IntegerField(
        label="Number of clusters", required=False, min_value=1, max_value=10**6, help_text="Empty takes every match."
    )
    bind = forms.BooleanField(label="Bind the set to the namespace, if it is not bound", required=False)
    labels = SelectorField(required=False, placeholder="env=prod, gpu in (l4, h100), !legacy", suggest="fleet-labels")
    claims = SelectorField(required=False, placeholder="region.open-cluster-management.io=eu", suggest="fleet-claims")
    cel = MonoField(
        label="CEL",
        required=False,
        rows=2,
        placeholder='managedCluster.status.version.kubernetes.startsWith("v1.34")',
        help_text="One expression on each line. All must be true.",
    )
    seconds = forms.IntegerField(
        label="For how many seconds", required=False, min_value=0, max_value=10**9, help_text="Empty is for ever."
    )
    steady = _weight("Steady", 1, "Already chosen")
    balance = _weight("Balance", 1, "Least chosen by others")
    cpu = _weight("CPU", 0, "Most allocatable")
    memory = _weight("Memory", 0, "Most allocatable")
    score = forms.ChoiceField(label="Add-on score", required=False)
    score_weight = _weight("Its weight", 1, "")
    canary = SelectorField(
        label="A first group, by labels", required=False, placeholder="canary=true", suggest="fleet-labels"
    )
    per_group = forms.RegexField(
        r"^((100|[1-9][0-9]?)%|[1-9][0-9]{0,5})$",
        label="Clusters per group",
        required=False,
        help_text="A number, or a share such as 25%.",
        error_messages={"invalid": "Write a number, or a share from 1% to 100%."},
    )
    workload = forms.CharField(required=False, strip=False, widget=forms.Textarea)

    def __init__(self, fleet: Overview, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fleet = fleet
        reach = Counter[str]()
        for each in fleet.sets:
            reach.update(dict.fromkeys(each.namespaces, len(each.clusters)))
        busiest = Counter(each.namespace for each in fleet.placements)
        self.namespaces = sorted(reach, key=lambda name: (-busiest[name], -reach[name], name))
        self.initial.setdefault("namespace", (*self.namespaces, "default")[0])
        self.scores = {f"{s.resource}/{s.name}": s for cluster in fleet.clusters for s in cluster.scores}
        self._offer("cluster_set", "Any bound set", [each.name for each in fleet.sets])
        self._offer("score", "None", sorted(self.scores))
        keys = Counter(taint.rpartition(":")[0].partition("=")[0] for each in fleet.clusters for taint in each.taints)
        self.taint_keys = {f"tolerate-{key}": key for key, _ in keys.most_common(_MOST_TAINTS)}
        for name, key in self.taint_keys.items():
            self.fields[name] = forms.BooleanField(label=key, required=False)

    def _offer(self, field: str, empty: str, names: list[str]) -> None:
        choices = [("", empty), *((name, name) for name in names)]
        self.fields[field] = forms.ChoiceField(label=self.fields[field].label, choices=choices, required=False)

    def tolerations(self) -> list[forms.BoundField]:
        return [self[name] for name in self.taint_keys]

    def suggestions(self) -> dict[str, list[str]]:
        """By the id of their datalist; the commonest first."""
        clusters = self.fleet.clusters
        labels = Counter(
            f"{k}={v}" for each in clusters for k, v in each.labels.items() if k not in ("name", SET_LABEL)
        )
        claims = Counter(f"{k}={v}" for each in clusters for k, v in each.claims.items())
        return {
            "fleet-namespaces": self.namespaces,
            "fleet-labels": [text for text, _ in labels.most_common(_MOST_SUGGESTIONS)],
            "fleet-claims": [text for text, _ in claims.most_common(_MOST_SUGGESTIONS)],
        }

    def clean_workload(self) -> str:
        try:
            check_workload(self.cleaned_data["workload"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from None
        return self.cleaned_data["workload"]

    def objects(self) -> list[Obj]:
        data = self.cleaned_data
        selector = _filled(
            labelSelector=_selector(data["labels"]),
            claimSelector=_filled(matchExpressions=data["claims"]),
            celSelector=_filled(celExpressions=[line.strip() for line in data["cel"].splitlines() if line.strip()]),
        )
        spec = _filled(
            numberOfClusters=data["count"],
            clusterSets=data["cluster_set"] and [data["cluster_set"]],
            predicates=selector and [{"requiredClusterSelector": selector}],
            tolerations=[
                _filled(key=key, operator="Exists", tolerationSeconds=data["seconds"])
                for name, key in self.taint_keys.items()
                if data[name]
            ],
            prioritizerPolicy=_filled(configurations=self._prioritizers()),
            decisionStrategy=_filled(groupStrategy=self._groups()),
        )
        return [*self._bindings(), manifests.manifest("Placement", data["name"], data["namespace"], spec=spec)]

    def _prioritizers(self) -> list[Obj]:
        data = self.cleaned_data
        chosen = [
            {"scoreCoordinate": {"type": "BuiltIn", "builtIn": name}, "weight": data[field]}
            for field, (name, default) in _BUILT_INS.items()
            if data[field] not in (None, default)
        ]
        if score := self.scores.get(data["score"]):
            coordinate = {"type": "AddOn", "addOn": {"resourceName": score.resource, "scoreName": score.name}}
            chosen.append(_filled(scoreCoordinate=coordinate, weight=data["score_weight"]))
        return chosen

    def _groups(self) -> Obj:
        canary = _selector(self.cleaned_data["canary"])
        size = self.cleaned_data["per_group"]
        return _filled(
            decisionGroups=canary and [{"groupName": "canary", "groupClusterSelector": {"labelSelector": canary}}],
            clustersPerDecisionGroup=int(size) if size.isdigit() else size,
        )

    def _bindings(self) -> list[Obj]:
        namespace, wanted = self.cleaned_data["namespace"], self.cleaned_data["cluster_set"]
        sets = [each for each in self.fleet.sets if wanted in ("", each.name)]
        if not self.cleaned_data["bind"] or not sets or any(namespace in each.namespaces for each in sets):
            return []
        return [manifests.binding(namespace, max(sets, key=lambda each: len(each.clusters)).name)]
