"""Where a question's workload comes from."""

from typing import Any

from django import forms

from planner.kube.workloads import MAX_PODS
from planner.scenarios.models import Run, Scenario, Shape
from planner.scenarios.plans import workloads
from planner.scenarios.reading import private_mistake
from planner.scenarios.services import MAX_DRAFT_CHARACTERS
from planner.sources.writing import dump_yaml_documents
from planner.web.common import row_id
from planner.web.planning import fields
from planner.web.planning.pod_form import PodForm

SOURCES = {
    "form": "Describe a pod",
    "shape": "A saved shape",
    "workload": "From this cluster",
    "scenario": "A scenario's draft",
    "yaml": "YAML",
    "none": "Nothing new",
}
_RECENT_SCENARIOS = 40


def drafts_of(cluster: int, chosen: str) -> dict[str, str]:
    """Choices among the cluster's recent scenarios, and the scenario or run that is chosen already."""
    recent = Scenario.objects.filter(snapshot__cluster=cluster).exclude(draft="").values_list("pk", "name")
    choices = {f"scenario:{pk}": name for pk, name in recent[:_RECENT_SCENARIOS]}
    if found := drafted(chosen):
        choices[chosen] = f"The draft of {found}" if isinstance(found, Run) else found.name
    return choices


def drafted(choice: str) -> Scenario | Run | None:
    kind, _, pk = choice.partition(":")
    model: Any = {"scenario": Scenario, "run": Run}.get(kind)
    return model.objects.filter(pk=pk).first() if model and row_id(pk) else None


class WorkloadForm(fields.Section):
    source = forms.ChoiceField(choices=list(SOURCES.items()), initial="form", widget=forms.RadioSelect)
    copies = fields.count(
        "How many", 1, 1, MAX_PODS, help_text="Replicas of a pod, or whole copies of anything larger."
    )
    shape = forms.ChoiceField(label="Shape", error_messages={"required": "This cluster has no saved shape yet."})
    workload = fields.text(
        "Workload or pod",
        "Deployment shop/web",
        search="workloads",
        help_text="Type to search the workloads and pending pods. A node's name lists the pods that run on it.",
    )
    apart = forms.BooleanField(label="Leave out its rules about other pods (affinity and spreading)", required=False)
    scenario = forms.ChoiceField(label="Scenario", error_messages={"required": "This cluster has no scenario yet."})
    draft = forms.CharField(strip=False, max_length=MAX_DRAFT_CHARACTERS)
    shape_name = forms.CharField(label="Save one copy as a shape", max_length=100)

    namesake = ""  # the shape that saving would replace

    def prepare(self) -> None:
        cluster = self.snapshot.cluster_id
        self.offer(
            "shape", ((name, name) for name in Shape.objects.filter(cluster=cluster).values_list("name", flat=True))
        )
        self.offer("scenario", drafts_of(cluster, self.given.get("scenario", "")).items())
        self.fields["shape_name"].widget.attrs["placeholder"] = "8-GPU worker"

    def clean_shape_name(self) -> str:
        name = self.cleaned_data["shape_name"]
        if self.given.get("replace") != name and self.snapshot.cluster.shapes.filter(name=name).exists():
            self.namesake = name
            raise forms.ValidationError("A shape has this name already.")
        return name

    @property
    def source_field(self) -> str | None:
        """The field to show a mistake in the draft beside."""
        source = self.values["source"]
        if source == "yaml":
            return "draft"
        return source if source in self.fields else None

    def text(self, pod: PodForm, *also: str) -> str:
        """One copy, as YAML. `also` names other fields to judge."""
        given = self.read("source", "apart", self.source_field or "source", *also)
        match given["source"]:
            case "form":
                return dump_yaml_documents(pod.draft())
            case "workload":
                with self.blaming("workload"):
                    objects = workloads.one_more(self.snapshot, given["workload"], apart=given["apart"])
                return dump_yaml_documents(objects)
            case "shape" | "scenario" as source:
                shapes = Shape.objects.filter(cluster=self.snapshot.cluster_id)
                found = shapes.filter(name=given["shape"]).first() if source == "shape" else drafted(given[source])
                if found is None:
                    raise self.refuse(source, "It has just been deleted.")
                if mistake := private_mistake(found.draft):
                    raise self.refuse(source, str(mistake))
                return found.draft
            case "yaml":
                return given["draft"].replace("\r\n", "\n")
        return ""
