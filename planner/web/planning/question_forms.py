"""The few fields of the questions about domains, placement and sweeps."""

from django import forms

from planner.kube.kinds import ZONE, Obj
from planner.scenarios.plans import asking, nodes
from planner.web.planning import fields


class PlacementSection(fields.Section):
    label = fields.text(
        "Node label",
        options="label-keys",
        validators=[fields.label_key],
        help_text="Each of its values is one domain: an NVLink clique, a rack or a zone.",
    )
    within = fields.text(
        "Keep them all within one",
        "Anywhere",
        options="label-keys",
        required=False,
        validators=[fields.label_key],
        help_text="A node label, such as a rack or an NVLink clique.",
    )
    topology_aware = forms.BooleanField(label="Skip nodes whose kubelet would refuse the pod", required=False)

    def prepare(self) -> None:
        self.fields["label"].initial = next(iter(nodes.domain_labels(self.snapshot)), ZONE)

    def params_and_options(self, question: str) -> tuple[Obj, Obj]:
        if question == "domains":
            given = self.read("label", "topology_aware")
            return {"label": given["label"]}, {"topology_aware": given["topology_aware"]}
        given = self.read("within", "topology_aware")
        return {}, {name: given[name] for name in ("within", "topology_aware")}


class SweepForm(fields.Section):
    mode = forms.ChoiceField(
        label="What happens",
        initial="remove",
        choices=[("remove", "It is lost at once"), ("drain", "It is drained, so budgets apply")],
    )
    each = forms.ChoiceField(
        label="To each",
        initial="node",
        choices=[("node", "Node"), ("zone", "Zone"), ("label", "Value of a label, such as a rack")],
    )
    sweep_label = fields.text("Node label", options="label-keys", validators=[fields.label_key])
    sweep_pool = forms.ChoiceField(label="Among the nodes of", required=False)

    def prepare(self) -> None:
        self.offer("sweep_pool", [("", "Every pool"), *((p, p) for p in nodes.pools(self.snapshot))])

    def plan(self) -> asking.PlannedQuestion:
        by_label = self.values["each"] == "label"
        given = self.read("mode", "each", "sweep_pool", *(["sweep_label"] if by_label else []))
        if given["each"] == "zone" and not nodes.zones(self.snapshot):
            raise self.refuse("each", f"No node has the label {ZONE}.")
        if by_label:
            label = given["sweep_label"]
        elif given["each"] == "zone":
            label = ZONE
        else:
            label = ""
        with self.blaming("sweep_pool"):
            return asking.about(
                self.snapshot, "sweep", {"label": label, "mode": given["mode"], "pool": given["sweep_pool"]}
            )
