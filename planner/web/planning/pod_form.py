"""One pod, described without YAML."""

from typing import Any

from django import forms

from planner.kube import quantity
from planner.kube.accelerators.cards import spelled
from planner.kube.accelerators.vendors import MODEL_LABELS
from planner.kube.devices.aliases import PCIE_ROOT
from planner.kube.kinds import Obj, dig
from planner.questions.hardware import MODEL_ATTRIBUTES
from planner.scenarios import claims
from planner.scenarios.claims import ClaimSketch, Request
from planner.scenarios.offers import DevicesOnOffer
from planner.scenarios.plans import nodes
from planner.web.planning import fields

DRA, PLUGIN = "dra", "plugin"
_MOST_GROUPS = 16  # a claim has at most 32 requests


class PodForm(fields.Section):
    name = fields.text("Name", initial="worker", max_length=50, validators=[fields.dns_label])
    namespace = fields.text("Namespace", initial="default", validators=[fields.dns_label])
    cpu = fields.text("CPUs", initial="4", validators=[fields.amount], required=False)
    memory = fields.text("Memory", initial="16Gi", validators=[fields.amount], required=False)
    gpus = fields.count("GPUs", 0, 0, 32, required=False)
    gpu = forms.ChoiceField(label="GPUs from", required=False)
    gpu_wanted = forms.ChoiceField(label="Of the model", required=False)
    nics = fields.count("NICs", 0, 0, 32, required=False)
    nic = forms.ChoiceField(label="NICs from", required=False)
    align = forms.ChoiceField(label="Each GPU and its NIC", required=False)
    selector = fields.Pairs("Only on nodes labelled", "pool=h100")
    resources = fields.Pairs("Other resources", "hugepages-1Gi=8Gi", amounts=True)
    pinned = forms.BooleanField(label="Pin its CPUs (Guaranteed, so the kubelet aligns them)", required=False)
    tolerate = forms.BooleanField(required=False, initial="on")

    def prepare(self) -> None:
        self.offered = offer = DevicesOnOffer(self.snapshot)
        gpus, nics = self._sources("gpu"), self._sources("nic")
        self.offer("gpu", gpus or [(f"{PLUGIN}:nvidia.com/gpu", "nvidia.com/gpu (device plugin, on no node yet)")])
        self.offer("gpu_wanted", [("", "Any"), *self._models()])
        self.offer("nic", nics or [("", "The snapshot offers none")])
        self.fields["gpus"].initial = int(bool(gpus and self.snapshot.typed_summary.totals.gpus.total))
        numa = [each.name for each in offer.catalog.attributes if "numa" in each.name.rpartition("/")[2].lower()]
        places = [(PCIE_ROOT, "Share a PCIe root"), *((name, f"Share {name}") for name in numa[:6])]
        self.offer("align", [*places, ("", "May be anywhere on the node")])
        if not all(found and found[0][0].startswith(DRA) for found in (gpus, nics)):
            self.fields["align"].initial = ""
        self.fields["tolerate"].label = f"Tolerate the device nodes' taints: {', '.join(offer.taints[:6])}"

    def _sources(self, category: str) -> list[tuple[str, str]]:
        """Device classes and device-plugin resources of this category, then those of no known one."""
        offer, stocks = self.offered, self.snapshot.typed_summary.totals.devices
        found: dict[str, str] = {}
        for wanted in (category, "other"):
            for name in offer.classes:
                if offer.category(name) == wanted:
                    found[f"{DRA}:{name}"] = f"{name} (DRA class)"
            for stock in stocks:
                if stock.source == PLUGIN and stock.category == wanted:
                    found[f"{PLUGIN}:{stock.driver}"] = f"{stock.driver} (device plugin)"
        return list(found.items())[:100]

    def _models(self) -> list[tuple[str, str]]:
        """A node label names a device plugin's model, and an attribute a DRA device's."""
        found: dict[str, str] = {}
        for name in self.offered.classes:
            if self.offered.category(name) == "gpu":
                for key, attribute in self.offered.attributes(name).items():
                    values = attribute.values if key.rpartition("/")[2] in MODEL_ATTRIBUTES else ()
                    found |= {f"{DRA}:{key}={value}": f"{value} (DRA)" for value in values}
        for _, labels in nodes.sample_labels(self.snapshot):
            if key := next((key for key in MODEL_LABELS if labels.get(key)), ""):
                found[f"{PLUGIN}:{key}={labels[key]}"] = f"{spelled(labels[key])} (by node label)"
        return list(found.items())[:100]

    def _ask_for_model(self, given: dict[str, Any], requests: list[Request]) -> None:
        way, _, pair = given["gpu_wanted"].partition(":")
        key, _, value = pair.partition("=")
        if way == PLUGIN:
            given["selector"] = given["selector"] | {key: value}
            return
        own = [request for request in requests if request.name.startswith("gpu")]
        if not own or key not in self.offered.attributes(own[0].device_class):
            raise self.refuse("gpu_wanted", "That model is not among the GPUs chosen under “GPUs from”.")
        for request in own:
            request.expressions.append(self.offered.selector(request.device_class, key, "==", value))

    def draft(self) -> list[Obj]:
        given = self.read()
        amounts = {name: given[name] for name in ("cpu", "memory") if given[name]}
        limits = dict(given["resources"])
        claimed = []
        for kind in ("gpu", "nic"):
            (way, _, name), count = given[kind].partition(":"), given[f"{kind}s"]
            if count and not name:
                raise self.refuse(kind, "There is nothing to take them from.")
            if count and way == DRA:
                claimed.append((kind, name, count))
            elif count:
                limits[name] = str(int(quantity.parse(limits.get(name, 0))) + count)
        aligned = given["align"] if given["gpus"] and given["nics"] else ""
        if aligned and len(claimed) < 2:
            advice = (
                "A claim can align only DRA devices. Those of a device plugin follow the kubelet's topology policy."
            )
            raise self.refuse("align", advice)
        if given["pinned"]:
            self._check_pinned(given)
            limits |= amounts

        tolerated = self.offered.taints if given["tolerate"] else []
        groups = _groups(claimed, bool(aligned))
        requests = [request for group in groups for request in group]
        if given["gpus"] and given["gpu_wanted"]:
            self._ask_for_model(given, requests)
        claim = ClaimSketch(given["name"], requests, given["namespace"], workload="Pod", tolerated=tolerated)
        resources: Obj = {"requests": amounts, "limits": limits}
        more: Obj = {"nodeSelector": given["selector"]} if given["selector"] else {}
        templates = []
        if requests:
            # Under the pod's own name, it could replace a template that the cluster's pending pods use.
            template = claims.manifests(claim, self.offered.catalog.version)[0]
            template["metadata"] = template["metadata"] | {"name": f"{claim.name}-planned"}
            if aligned:
                constraints = [{"requests": [r.name for r in group], "matchAttribute": aligned} for group in groups]
                dig(template, "spec", "spec", "devices")["constraints"] = constraints
            templates, resources["claims"] = [template], [{"name": "devices"}]
            more["resourceClaims"] = [{"name": "devices", "resourceClaimTemplateName": f"{claim.name}-planned"}]
        return [*templates, claims.workload(claim, {key: value for key, value in resources.items() if value}, more)]

    def _check_pinned(self, given: dict[str, Any]) -> None:
        cpus = quantity.parse(given["cpu"] or 0)
        if cpus < 1 or cpus.denominator != 1:
            raise self.refuse("cpu", "Only whole CPUs can be pinned.")
        if not quantity.parse(given["memory"] or 0):
            raise self.refuse("memory", "A pod with pinned CPUs must state its memory.")


def _groups(claimed: list[tuple[str, str, int]], aligned: bool) -> list[list[Request]]:
    """Aligned devices go in as many groups as there are of the scarcer: 8 GPUs and 4 NICs make four, of 2 and 1."""
    parts = min(*(count for _, _, count in claimed), _MOST_GROUPS) if aligned else 1
    return [
        [
            Request(f"{kind}-{part}" if parts > 1 else kind, name, str(count // parts + (part < count % parts)))
            for kind, name, count in claimed
        ]
        for part in range(parts)
    ]
