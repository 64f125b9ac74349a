"""The forecast's part of the Plan page."""

import re
from typing import Any

from django import forms

from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.questions.candidates import MOST_CANDIDATES
from planner.questions.forecast import read_growth
from planner.scenarios.plans import asking, nodes
from planner.scenarios.prices import list_of
from planner.web.planning import fields

_BLAMED = {"growth": "forecast_groups", "by": "forecast_by", "survive": "forecast_survive"}


class ForecastForm(fields.Section):
    """Also has the fields `grow.POOL` and `cost.POOL` for each pool."""

    forecast_basis = forms.ChoiceField(
        label="Workloads grow",
        initial="percent",
        choices=[("percent", "By a percentage"), ("history", "As each group has in the past")],
    )
    forecast_percent = forms.FloatField(label="Percent each period", initial=10, min_value=-100, max_value=1_000)
    forecast_period = forms.ChoiceField(
        label="A period is", initial="quarter", choices=[(name, f"A {name}") for name in ("month", "quarter", "year")]
    )
    forecast_periods = fields.count("Periods", 4, 1, 36)
    forecast_by = fields.text(
        "A group is a", initial="namespace", search="groupings", help_text="Or workload, queue or label:KEY."
    )
    forecast_groups = fields.text(
        "Groups that grow otherwise", "research=40%, batch=0%", required=False, max_length=5_000
    )
    forecast_rounding = forms.ChoiceField(
        label="Round pods",
        help_text="Up doubles a workload of one pod.",
        initial="up",
        choices=[("up", "Up"), ("even", "Even")],
    )
    forecast_headroom = fields.count(
        "Headroom, in percent", 0, 0, 500, help_text="Room for this much more of everything."
    )
    forecast_survive = forms.ChoiceField(
        label="Survive the loss of",
        initial="nothing",
        choices=[("nothing", "Nothing"), ("node", "A node"), ("zone", "A zone")],
    )
    forecast_lead_time = fields.count("Lead time, in days", 0, 0, 3_650, help_text="From ordering a node to having it.")

    def prepare(self) -> None:
        self.prices = list_of(self.snapshot.cluster_id)
        self.pools = dict[str, Any]()
        for kind in sorted(nodes.kinds(self.snapshot), key=lambda kind: -kind["count"]):
            self.pools.setdefault(kind["pool"], kind)
        if len(self.pools) > MOST_CANDIDATES:  # then all may grow, at the saved prices
            self.pools = {}
        for pool, kind in self.pools.items():
            self.fields[f"grow.{pool}"] = forms.BooleanField(required=False, initial="on")
            self.fields[f"cost.{pool}"] = fields.price(
                f"Price of a node of {pool}", fields.listed_price(self.prices, kind)
            )

    def rows(self) -> list[tuple[Any, ...]]:
        return [(kind, self[f"grow.{pool}"], self[f"cost.{pool}"]) for pool, kind in self.pools.items()]

    def plan(self) -> asking.PlannedQuestion:
        by_history = self.values["forecast_basis"] == "history"
        given = self.read(*(name for name in self.fields if not (by_history and name == "forecast_percent")))
        growth: list[Obj] = [{"group": "", "percent": None if by_history else given["forecast_percent"]}]
        with self.blaming("forecast_groups"):
            entries = re.split(r"[,;\s]+", re.sub(r"\s*=\s*", "=", given["forecast_groups"]).replace(" %", "%"))
            growth += [each for entry in entries if entry for each in read_growth(entry)]
        names = ("period", "periods", "by", "rounding", "headroom", "survive", "lead_time")
        params = {name: given[f"forecast_{name}"] for name in names} | {"growth": growth}
        try:
            plan = asking.about(self.snapshot, "forecast", params | {"candidates": self._candidates(given)})
            asking.check(self.snapshot, plan)
        except InputError as error:
            field = re.split(r"[.\[]", error.field.removeprefix("params."))[0]
            raise self.refuse(_BLAMED.get(field), error.message) from None
        return plan

    def _candidates(self, given: dict[str, Any]) -> list[Obj]:
        chosen = {pool: given[f"cost.{pool}"] for pool in self.pools if given[f"grow.{pool}"]}
        if self.pools and not chosen:
            raise self.refuse(None, "Choose the pools that may grow.")
        if all(price in (None, fields.listed_price(self.prices, self.pools[pool])) for pool, price in chosen.items()):
            return [] if len(chosen) == len(self.pools) else [{"like": pool} for pool in chosen]
        for pool in (pool for pool, price in chosen.items() if price is None):
            raise self.refuse(f"cost.{pool}", "Price every pool that may grow, or none.")
        return [{"like": pool, "price": float(price)} for pool, price in chosen.items()]


def growth_values(growth: list[Obj]) -> dict[str, str]:
    """The form's fields for a run's growth."""
    rates = {each["group"]: "history" if each["percent"] is None else f"{each['percent']:g}" for each in growth}
    general = rates.pop("", "0")
    basis = {"forecast_basis": "history"} if general == "history" else {"forecast_percent": general}
    return basis | {"forecast_groups": ", ".join(f"{group}={rate}" for group, rate in rates.items())}
