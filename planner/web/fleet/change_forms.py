"""Forms that add or change one of a hub's objects in a draft, and the form for an imported cluster's labels."""

from typing import Any, ClassVar

from django import forms
from django.http import QueryDict

from planner.engine.fleet import manifests, schema
from planner.fleets.drafts import as_written
from planner.kube.kinds import Obj, dig, labels_of
from planner.kube.objects import ObjectSet
from planner.web.fleet.fields import LabelsField, MonoField, NameField, QuantityField, SelectorField, TaintsField


class ChangeForm(forms.Form):
    title: ClassVar[str]
    intro: ClassVar[str]

    def __init__(self, hub: ObjectSet, data: QueryDict | None, initial: dict[str, str]) -> None:
        self.hub = hub
        opened = initial.get("name", "")
        values: dict[str, Any] | None = data.dict() if data else None
        if values and (typed := values.get("name", "").strip()) != opened:
            # The form never showed this object's values, so an empty field is no wish to remove them.
            values = self.starting_values(typed) | {name: value for name, value in values.items() if value}
        super().__init__(values, initial=self.starting_values(opened) | initial)

    def starting_values(self, name: str) -> dict[str, Any]:
        """Those of the object that has this name, if there is one."""
        return {}

    def drafted(self) -> tuple[str, Obj]:
        """A name for the scenario, and its object."""
        raise NotImplementedError


class ClusterForm(ChangeForm):
    title = "Add or change a cluster"
    intro = "Relabel it, move it to another set, or taint it as if it were unreachable."

    name = NameField(max_length=63, suggest="fleet-clusters")
    labels = LabelsField(
        required=False, rows=6, help_text=f"One key=value on each line. {schema.SET_LABEL} picks its set."
    )
    taints = TaintsField(
        required=False, rows=2, help_text=f"One on each line. A cluster that is down has {schema.UNREACHABLE}:NoSelect."
    )
    cpu = QuantityField(label="Allocatable CPU", required=False, placeholder="512")
    memory = QuantityField(label="Allocatable memory", required=False, placeholder="2Ti")

    def starting_values(self, name: str) -> dict[str, Any]:
        old = self.hub.get("ManagedCluster", name)
        if old is None:
            return {}
        cluster = schema.read(old, schema.ManagedCluster)
        room = {each: cluster.status.allocatable.get(each, "") for each in ("cpu", "memory")}
        return {"labels": LabelsField.show(labels_of(old)), "taints": "\n".join(map(str, cluster.spec.taints)), **room}

    def drafted(self) -> tuple[str, Obj]:
        data = self.cleaned_data
        old = self.hub.get("ManagedCluster", data["name"])
        cluster = as_written(old) if old else manifests.manifest("ManagedCluster", data["name"])
        cluster["metadata"]["labels"] = data["labels"]
        cluster["spec"] = {"hubAcceptsClient": True, **cluster.get("spec", {}), "taints": data["taints"]}
        status = dig(old, "status") or {}
        room = {
            name: data[name] for name in ("cpu", "memory") if data[name] not in ("", dig(status, "allocatable", name))
        }
        if room:
            cluster["status"] = status | {key: (status.get(key) or {}) | room for key in ("allocatable", "capacity")}
        return f"{'Change' if old else 'Add'} cluster {data['name']}", cluster


class SetForm(ChangeForm):
    title = "Add or change a set"
    intro = "A set gathers clusters. Placements see it in the namespaces that it is bound to."

    name = NameField(max_length=63, suggest="fleet-sets")
    labels = SelectorField(
        label="Clusters with these labels",
        required=False,
        placeholder="region in (east, west), !legacy",
        help_text=f"Empty takes the clusters whose {schema.SET_LABEL} label names the set.",
    )
    everything = forms.BooleanField(label="With no labels above, take every cluster", required=False)

    def starting_values(self, name: str) -> dict[str, Any]:
        old = schema.read(self.hub.get("ManagedClusterSet", name) or {}, schema.ManagedClusterSet).spec.cluster_selector
        if old.selector_type != "LabelSelector" or old.label_selector is None:
            return {}
        text = SelectorField.show(old.label_selector)
        return {"labels": text, "everything": not text}

    def drafted(self) -> tuple[str, Obj]:
        name, expressions = self.cleaned_data["name"], self.cleaned_data["labels"]
        drafted = manifests.cluster_set(name, {} if expressions or self.cleaned_data["everything"] else None)
        if expressions:
            drafted["spec"]["clusterSelector"]["labelSelector"] = {"matchExpressions": expressions}
        if old := self.hub.get("ManagedClusterSet", name):
            written = as_written(old)
            drafted = written | {"spec": written["spec"] | drafted["spec"]}
        return f"{'Change' if old else 'Add'} set {name}", drafted


class BindingForm(ChangeForm):
    title = "Bind a set to a namespace"
    intro = "The placements in that namespace can then choose the set's clusters."

    name = NameField(label="Set", max_length=63, suggest="fleet-sets")
    namespace = NameField(max_length=63, suggest="fleet-namespaces")

    def drafted(self) -> tuple[str, Obj]:
        name, namespace = self.cleaned_data["name"], self.cleaned_data["namespace"]
        return f"Bind {name} to {namespace}", manifests.binding(namespace, name)


class ScoreForm(ChangeForm):
    title = "Set a cluster's score"
    intro = "The other scores in the same AddOnPlacementScore stay, and none of them expires."

    name = NameField(label="Cluster", max_length=63, suggest="fleet-clusters")
    resource = NameField(label="AddOnPlacementScore", max_length=253, suggest="fleet-resources")
    score = MonoField(max_length=253, suggest="fleet-scores")
    value = forms.IntegerField(min_value=-100, max_value=100, help_text="From -100 to 100.")

    def drafted(self) -> tuple[str, Obj]:
        cluster, resource, name, value = (self.cleaned_data[field] for field in ("name", "resource", "score", "value"))
        old = self.hub.get("AddOnPlacementScore", resource, cluster) or {}
        values = {each.name: each.value for each in schema.read(old, schema.AddOnPlacementScore).status.scores}
        return f"{resource}/{name} of {cluster} at {value}", manifests.score(cluster, resource, values | {name: value})


CHANGE_FORMS: dict[str, type[ChangeForm]] = {
    "cluster": ClusterForm,
    "set": SetForm,
    "binding": BindingForm,
    "score": ScoreForm,
}


class ClusterLabelsForm(forms.Form):
    labels = LabelsField(
        required=False, rows=8, help_text=f"One key=value on each line. {schema.SET_LABEL}=NAME puts it in a set."
    )
