"""What if I lose it? One step of a Changes object, from a form."""

from typing import Any

from django import forms

from planner.engine.wording import listed
from planner.inventory import selectors as inventory
from planner.kube.kinds import Obj, kind_key, name_of, namespace_of
from planner.kube.workloads import MAX_PODS, RECORDS
from planner.scenarios.plans import asking, nodes, workloads
from planner.web.planning import fields

# Each step: its words in the list, its verb, and the fields that it reads.
ACTIONS = {
    "drain": ("Drain nodes", "drain", ("target",)),
    "removeNodes": ("Lose nodes at once", "lose", ("target",)),
    "cordon": ("Cordon nodes", "cordon", ("target",)),
    "taint": ("Taint nodes", "taint", ("target", "taint")),
    "label": ("Relabel nodes", "relabel", ("target", "set_labels", "remove_labels")),
    "failDevice": ("Lose a DRA device", "lose", ("device_node", "device")),
    "taintDevice": ("Taint a DRA device", "taint", ("device_node", "device", "taint")),
    "scale": ("Scale a workload", "scale", ("running", "replicas")),
    "delete": ("Delete a workload or pod", "delete", ("running",)),
}
TARGETS = {"nodes": "By name", "pool": "A whole pool", "zone": "A whole zone", "labelled": "Those with a label"}
SCALABLE = [kind.key for kind in RECORDS if kind.workload and kind.workload.scale]


class LossForm(fields.Section):
    action = forms.ChoiceField(label="Change", initial="drain", choices=[(k, each[0]) for k, each in ACTIONS.items()])
    target = forms.ChoiceField(label="Which nodes", initial="nodes", choices=list(TARGETS.items()))
    nodes = fields.text(
        "Nodes", "Type to search", search="nodes", max_length=20_000, help_text="Separate several with commas."
    )
    pool = forms.ChoiceField(label="Pool")
    zone = forms.ChoiceField(label="Zone", error_messages={"required": "No node has a zone."})
    labelled = fields.Pairs("Labelled", "example.com/rack=r01", required=True)
    taint = fields.TaintField(
        label="Taint",
        initial="maintenance=true:NoExecute",
        max_length=600,
        widget=fields.text_input(),
        help_text="Only NoExecute moves running pods.",
    )
    set_labels = fields.Pairs("Set the labels", "pool=spare")
    remove_labels = fields.text(
        "Remove the labels", options="label-keys", required=False, validators=[fields.label_keys]
    )
    device_node = fields.text(
        "Its node", "Type to search", search="nodes", required=False, help_text="Empty for a device on the network."
    )
    device = fields.text("Device", "gpu-0", search="devices")
    running = fields.text("Workload", "Deployment shop/web", search="workloads")
    replicas = fields.count("To this many replicas", None, 0, MAX_PODS)

    def prepare(self) -> None:
        for field, names in (("pool", nodes.pools), ("zone", nodes.zones)):
            self.offer(field, ((name, name) for name in names(self.snapshot)))

    @property
    def subject_field(self) -> str:
        """The field that names what the step acts on."""
        _, _, needed = ACTIONS.get(self.values["action"], ("", "", ()))
        if "target" in needed:
            return self.values["target"]
        return "device" if "device" in needed else "running"

    def plan(self) -> asking.PlannedQuestion:
        _, verb, needed = ACTIONS.get(self.values["action"], ("", "", ()))
        target = [self.values["target"]] if "target" in needed else []
        given = self.read("action", *needed, *target)
        action = given["action"]
        if "target" in needed:
            find = self._nodes
        elif "device" in needed:
            find = self._device
        else:
            find = self._workload
        words, step = find(given)
        if action in ("taint", "taintDevice"):
            step |= {"add": [given["taint"]]} if action == "taint" else {"taint": given["taint"]}
        elif action == "label":
            step |= {"set": given["set_labels"], "remove": given["remove_labels"].replace(",", " ").split()}
            if not (step["set"] or step["remove"]):
                raise self.refuse("set_labels", "Give a label to set, or one to remove.")
        elif action == "scale":
            if step["kind"] not in SCALABLE:
                raise self.refuse("running", f"Only these can be scaled: {', '.join(SCALABLE)}.")
            step["replicas"], words = given["replicas"], f"{words} to {given['replicas']:,}"
        return asking.about_changes(f"What if I {verb} {words}?", [{action: step}])

    def _nodes(self, given: dict[str, Any]) -> tuple[str, Obj]:
        target = given["target"]
        with self.blaming(target):
            if target == "nodes":
                names = list(dict.fromkeys(given["nodes"].replace(",", " ").split()))
                if not names:
                    raise self.refuse("nodes", "Name a node.")
                return listed(names), nodes.named(self.snapshot, names)
            if target == "labelled":
                return f"the nodes with {self.values['labelled'].strip()}", {"selector": given["labelled"]}
            find = nodes.in_pool if target == "pool" else nodes.in_zone
            return f"{target} {given[target]}", find(self.snapshot, given[target])

    def _device(self, given: dict[str, Any]) -> tuple[str, Obj]:
        """A name that two drivers use is written DRIVER/NAME, or in full DRIVER/POOL/NAME."""
        node, (*place, name) = given["device_node"], given["device"].split("/")
        with self.blaming("device_node"):
            nodes.named(self.snapshot, [node] if node else [])
        rows = inventory.device_rows(self.snapshot).filter(node=node, source="dra", name=name)
        rows = rows.filter(driver=place[0]) if place else rows
        rows = rows.filter(pool="/".join(place[1:])) if place[1:] else rows
        found = list(rows.values_list("driver", "pool")[:5])
        if not found:
            raise self.refuse("device", f"{node or 'The network'} has no DRA device {given['device']}.")
        if found[1:]:
            raise self.refuse("device", f"Say which: {' or '.join('/'.join((*each, name)) for each in found)}.")
        step = {"driver": found[0][0], "pool": found[0][1], "device": name}
        return f"{name} of {node or step['pool']}", step

    def _workload(self, given: dict[str, Any]) -> tuple[str, Obj]:
        with self.blaming("running"):
            found = workloads.find(self.snapshot, given["running"])
        step = {"kind": kind_key(found), "namespace": namespace_of(found), "name": name_of(found)}
        return f"{step['kind']} {step['namespace']}/{step['name']}", step
