"""What may be added: copies of the cluster's nodes, and hardware that it does not have."""

from decimal import Decimal
from typing import Any, get_args

from django import forms

from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.topology.policy import TopologyPolicy
from planner.kube.typed import convert
from planner.questions.candidates import MOST_CANDIDATES
from planner.questions.hardware import NodeDesign, check_hardware
from planner.scenarios.plans import nodes
from planner.scenarios.prices import list_of
from planner.web.planning import fields

_KINDS_SHOWN, _KINDS_TICKED = 60, 6


def _number(price: Decimal | None) -> float | None:
    return None if price is None else float(price)


class HardwareForm(fields.Section):
    new_name = fields.text("Call it", initial="new-node", max_length=50, validators=[fields.dns_label])
    new_price = fields.price("Price of one")
    new_cpus = fields.count("CPU threads", 128, 4, 4096)
    new_memory = fields.text("Its memory", initial="2Ti", validators=[fields.amount])
    new_sockets = fields.count("Sockets", 2, 1, 8)
    new_numa_zones = fields.count("NUMA zones", 2, 1, 16)
    new_pcie_roots = fields.count("PCIe roots", 4, 1, 128, help_text="Devices spread evenly.")
    new_gpus = fields.count("Its GPUs", 8, 0, 128, required=False)
    new_gpu = forms.ChoiceField(label="GPU driver", required=False)
    new_gpu_model = forms.CharField(label="GPU model", required=False, max_length=63)
    new_gpu_memory = fields.text("GPU memory", "As the driver's", required=False, validators=[fields.amount])
    new_nics = fields.count("Its NICs", 0, 0, 128, required=False)
    new_nic = forms.ChoiceField(label="NIC driver", required=False)
    new_labels = fields.Pairs("Its labels", "pool=h100", help_text="That pods select.")
    new_hugepages = fields.Pairs("Huge pages", "hugepages-1Gi=32Gi", amounts=True)
    new_topology_policy = forms.ChoiceField(
        label="Topology policy",
        required=False,
        choices=[("", "Not checked"), *((name, name) for name in get_args(TopologyPolicy))],
    )

    def prepare(self) -> None:
        stocks = [stock for stock in self.snapshot.typed_summary.totals.devices if not stock.partitions]
        for kind, usual in (("gpu", {"resource:nvidia.com/gpu": "nvidia.com/gpu (device plugin)"}), ("nic", {})):
            found: dict[str, str] = {}
            for stock in sorted(stocks, key=lambda stock: (stock.category != kind, stock.source)):
                way, words = ("driver", "DRA") if stock.source == "dra" else ("resource", "device plugin")
                if stock.category in (kind, "other"):
                    found[f"{way}:{stock.driver}"] = f"{stock.driver} ({words})"
            self.offer(f"new_{kind}", (found | usual or {"": "The snapshot has none"}).items())
        self.fields["new_nics"].initial = 8 * any(stock.category == "nic" for stock in stocks)

    def candidate(self) -> Obj:
        given = {name.removeprefix("new_"): value for name, value in self.read().items()}
        hardware = {name: value for name, value in given.items() if name in NodeDesign.__struct_fields__}
        hardware["devices"] = []
        for kind in ("gpu", "nic"):
            if not given[f"{kind}s"]:
                continue
            way, _, name = given[kind].partition(":")
            if not name:
                raise self.refuse(f"new_{kind}", "The snapshot has no driver for them.")
            facts = {"model": given["gpu_model"], "memory": given["gpu_memory"]} if kind == "gpu" else {}
            hardware["devices"].append({"count": given[f"{kind}s"], way: name, **facts})
        try:
            check_hardware(convert(hardware, NodeDesign), lambda name: self.snapshot.nodes.filter(name=name).exists())
        except InputError as error:
            known = f"new_{error.field}" in self.fields
            raise self.refuse(f"new_{error.field}" if known else None, error.message if known else str(error)) from None
        return {"hardware": hardware, "price": _number(given["price"])}


class SizeForm(fields.Section):
    """Also has the fields `copy.NODE` and `price.NODE` for each node that it offers."""

    like = fields.text("Copy another node, or grow a pool", "Its name", search="nodes", required=False)
    like_price = fields.price("Price of that one")
    new = forms.BooleanField(label="Hardware that we do not own yet", required=False)
    autoscaler = forms.BooleanField(label="What the cluster's autoscaler may add, within its limits", required=False)
    preempt = forms.BooleanField(label="Let pods preempt others", required=False)
    as_written = forms.BooleanField(label="Try no other order or scheduler setting", required=False)

    def prepare(self) -> None:
        self.kinds = nodes.kinds(self.snapshot)[:_KINDS_SHOWN]
        mentioned = {
            name.removeprefix("copy."): value for name, value in self.given.items() if name.startswith("copy.")
        }
        extra = [name for name, ticked in mentioned.items() if ticked and name not in (k["name"] for k in self.kinds)]
        rows = self.snapshot.nodes.filter(name__in=extra[:MOST_CANDIDATES])
        self.kinds += rows.values("name", *nodes.KIND_FIELDS)
        self.prices = list_of(self.snapshot.cluster_id)
        firsts = dict[tuple[str, str], str]()
        for kind in self.kinds:
            firsts.setdefault((kind["pool"], kind["instance_type"]), kind["name"])
        ticked = () if mentioned else list(firsts.values())[:_KINDS_TICKED]
        for kind in self.kinds:
            name = kind["name"]
            price = fields.listed_price(self.prices, kind)
            self.fields[f"copy.{name}"] = forms.BooleanField(required=False, initial="on" if name in ticked else "")
            self.fields[f"price.{name}"] = fields.price(f"Price of a node like {name}", price)
        counts = self.snapshot.typed_report.read
        self.autoscaled = "NodePool" in counts or "AutoscalerStatus" in counts

    def rows(self) -> list[tuple[Any, ...]]:
        return [(kind, self[f"copy.{kind['name']}"], self[f"price.{kind['name']}"]) for kind in self.kinds]

    def params(self, hardware: HardwareForm) -> Obj:
        given = self.read()
        switches = {name: True for name in ("autoscaler", "preempt", "as_written") if given[name]}
        if given["autoscaler"]:
            return switches
        priced_by = {kind["name"]: f"price.{kind['name']}" for kind in self.kinds if given[f"copy.{kind['name']}"]}
        if given["like"]:
            with self.blaming("like"):
                is_pool = given["like"] in nodes.pools(self.snapshot)
                nodes.named(self.snapshot, [] if is_pool else [given["like"]])
            priced_by[given["like"]] = "like_price"
        found: list[tuple[fields.Section, str, Obj]]
        found = [(self, field, {"like": name, "price": _number(given[field])}) for name, field in priced_by.items()]
        if given["new"]:
            found.append((hardware, "new_price", hardware.candidate()))
        if not 1 <= len(found) <= MOST_CANDIDATES:
            raise self.refuse(None, f"Choose from 1 to {MOST_CANDIDATES} kinds of node that may be added.")
        unpriced = [(form, field) for form, field, candidate in found if candidate["price"] is None]
        if 0 < len(unpriced) < len(found):
            for form, field in unpriced:
                form.add_error(field, "Price every candidate, or none.")
            raise fields.Invalid
        return switches | {"candidates": [candidate for _, _, candidate in found]}
