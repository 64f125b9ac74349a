"""A cluster's Prices tab."""

from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from planner.accounts.access import requires, user_of
from planner.engine.money import CAPACITY_TYPES, Price, PriceList, figure
from planner.inventory.models import Cluster
from planner.scenarios.plans import nodes
from planner.scenarios.prices import list_of, save_list
from planner.web.inventory.lookup import cluster_or_404
from planner.web.planning import fields

_PERIODS = {"hour": "An hour", "day": "A day", "month": "A month", "year": "A year", "once": "Buying the node"}
_MOST_ROWS, _SPARE_ROWS = 200, 2


class TermsForm(forms.Form):
    currency = forms.RegexField(
        r"^[A-Za-z]{3}$", label="Currency", strip=True, error_messages={"invalid": "Write three letters, such as USD."}
    )
    period = forms.ChoiceField(label="Each price is for", choices=_PERIODS.items())


def _name(label: str) -> forms.CharField:
    field = fields.text(label, "Any", required=False, max_length=253)
    field.widget.attrs["aria-label"] = label
    return field


class PriceForm(forms.Form):
    instance_type = _name("Instance type")
    pool = _name("Pool")
    capacity_type = forms.ChoiceField(
        required=False,
        choices=[(name, name.capitalize() or "Any") for name in CAPACITY_TYPES],
        widget=forms.Select({"aria-label": "Capacity type"}),
    )
    price = fields.price("Price", least=Decimal())

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("price") is not None and not (given.get("instance_type") or given.get("pool")):
            self.add_error("price", "Give an instance type or a pool.")


PriceRows = forms.formset_factory(PriceForm, extra=_SPARE_ROWS, max_num=_MOST_ROWS + _SPARE_ROWS, validate_max=True)


@requires("viewer")
def price_list(request: HttpRequest, name: str) -> HttpResponse:
    cluster = cluster_or_404(name)
    posted = request.POST if request.method == "POST" else None
    saved = list_of(cluster)
    problem = ""
    editable = user_of(request).can("planner") and len(saved.prices) <= _MOST_ROWS
    terms = TermsForm(posted, initial={"currency": saved.currency or "USD", "period": saved.period})
    rows = PriceRows(posted, initial=None if posted else _rows(cluster, saved))
    if posted and editable and terms.is_valid() and rows.is_valid():
        prices = tuple(Price(**row) for row in rows.cleaned_data if row.get("price") is not None)
        try:
            save_list(
                cluster,
                PriceList(terms.cleaned_data["currency"].upper(), terms.cleaned_data["period"], prices),
                user_of(request),
            )
        except ValueError as error:
            problem = f"{error}."
        else:
            messages.success(request, "Saved. New answers about this cluster use these prices.")
            return redirect("cluster-prices", cluster.name)
    context: dict[str, Any] = {
        "cluster": cluster,
        "snapshot": cluster.latest,
        "saved": saved,
        "editable": editable,
        "problem": problem,
    }
    context |= {"terms": terms, "rows": rows, "period": _PERIODS[saved.period].lower()}
    return render(request, "planning/prices.html", context, status=422 if posted else 200)


def _rows(cluster: Cluster, saved: PriceList) -> list[dict[str, Any]]:
    """The saved prices, and then an empty one for each kind of node that they do not cover."""
    found = {(p.instance_type, p.pool, str(p.capacity_type)): figure(p.price).replace(",", "") for p in saved.prices}
    if cluster.latest:
        for kind in nodes.kinds(cluster.latest):
            if fields.listed_price(saved, kind) is None:
                capacity = kind["capacity_type"].replace("preemptible", "spot")
                where = (kind["instance_type"], "") if kind["instance_type"] else ("", kind["pool"])
                found.setdefault((where[0], where[1], capacity if capacity in CAPACITY_TYPES else ""), "")
    names = ("instance_type", "pool", "capacity_type", "price")
    return [dict(zip(names, (*key, price), strict=True)) for key, price in found.items()][:_MOST_ROWS]
