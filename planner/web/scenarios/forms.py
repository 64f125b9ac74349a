"""The scenario form, with the options of the run that it starts."""

from typing import Any

from django import forms
from django.db.models import Q

from planner.inventory.models import Cluster, Snapshot
from planner.kube import versions
from planner.kube.errors import InputError
from planner.scenarios.asking import checked_options
from planner.scenarios.credentials import storable_draft
from planner.scenarios.plans.nodes import check_domain_label
from planner.scenarios.services import MAX_DRAFT_CHARACTERS, MAX_NAME
from planner.web.common import row_id
from planner.web.planning.fields import dns_label, label_key
from planner.web.templatetags.ui import age

RECENT_SNAPSHOTS = 12
OPTIONS = ("kube_version", "within", "all_or_nothing", "topology_aware", "no_retry", "namespace", "base", "strict")
_VERSIONS = [versions.show((1, minor)) for minor in range(versions.OLDEST[1], versions.NEWEST[1] + 1)]


class SnapshotField(forms.ModelChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        newest = " (newest)" if obj.cluster.latest_id == obj.pk else ""
        return f"{obj.cluster.name}, {age(obj.taken_at)}{newest}"


class ScenarioForm(forms.Form):
    name = forms.CharField(
        max_length=MAX_NAME, required=False, widget=forms.TextInput({"placeholder": "Named after the draft if empty"})
    )
    snapshot = SnapshotField(None, empty_label=None)
    description = forms.CharField(required=False, max_length=2000, widget=forms.Textarea({"rows": 2}), label="Notes")
    draft = forms.CharField(required=False, strip=False, max_length=MAX_DRAFT_CHARACTERS)
    revision = forms.IntegerField(required=False, widget=forms.HiddenInput)
    replaces = forms.IntegerField(required=False)

    kube_version = forms.ChoiceField(
        label="Behave like Kubernetes",
        required=False,
        choices=[("", "The snapshot's version"), *((version, version) for version in _VERSIONS)],
    )
    within = forms.CharField(
        label="Keep each workload within one",
        required=False,
        max_length=317,
        validators=[label_key],
        help_text="A node label, such as a zone, a rack or an NVLink clique.",
        widget=forms.TextInput({"list": "node-labels", "class": "mono", "placeholder": "nvidia.com/gpu.clique"}),
    )
    all_or_nothing = forms.BooleanField(label="Place each workload whole, or not at all", required=False)
    topology_aware = forms.BooleanField(label="Skip nodes whose kubelet would refuse", required=False)
    no_retry = forms.BooleanField(label="Try each pod only once", required=False)
    namespace = forms.CharField(
        label="Namespace of objects that name none",
        required=False,
        max_length=63,
        validators=[dns_label],
        widget=forms.TextInput({"class": "mono", "placeholder": "default"}),
    )
    base = forms.CharField(
        label="What was applied before",
        required=False,
        strip=False,
        max_length=MAX_DRAFT_CHARACTERS,
        help_text="YAML. An object that is here and not in the draft is deleted.",
        widget=forms.Textarea({"rows": 3, "class": "mono", "spellcheck": "false"}),
    )
    strict = forms.BooleanField(label="Say no if a preempted pod is stranded, or a job interrupted", required=False)

    def __init__(self, snapshot: Snapshot, *args: Any, **kwargs: Any) -> None:
        """Offers this cluster's recent snapshots, and the newest of every other cluster."""
        super().__init__(*args, **kwargs)
        ready = Snapshot.objects.ready().brief().select_related("cluster")
        offered = [
            snapshot.pk,
            *ready.filter(cluster=snapshot.cluster_id).values_list("pk", flat=True)[:RECENT_SNAPSHOTS],
        ]
        # The one that was chosen stays valid, even if newer imports have pushed it off the list since.
        chosen = self.data.get("snapshot", "")
        if row_id(chosen):
            offered.append(int(chosen))
        field = self.fields["snapshot"]
        assert isinstance(field, SnapshotField)
        field.queryset = ready.filter(Q(pk__in=offered) | Q(pk__in=Cluster.objects.values("latest"))).order_by(
            "cluster__name", "-taken_at", "-id"
        )

    def clean_draft(self) -> str:
        try:
            return storable_draft(self.cleaned_data["draft"])
        except InputError as error:
            raise forms.ValidationError(f"Not saved. From line {error.line or 1}: {error.message}.") from None

    def clean_base(self) -> str:
        try:
            return checked_options({"base": self.cleaned_data["base"]}).get("base", "")
        except InputError as error:
            raise forms.ValidationError(str(error)) from None

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("within") and "snapshot" in given:
            try:
                check_domain_label(given["snapshot"], given["within"], given.get("draft", ""))
            except InputError as error:
                self.add_error("within", error.message)

    def fields_to_save(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in ("snapshot", "description", "draft")}

    def options(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in OPTIONS}
