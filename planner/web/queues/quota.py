"""Trying other quotas for a ClusterQueue or a Cohort, without writing YAML."""

from typing import Any, NamedTuple

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from planner.accounts.access import requires, user_of
from planner.engine.kueue.edits import FIELDS, with_quotas
from planner.engine.kueue.quota import Slot, written_quotas
from planner.engine.kueue.results import QuotaUse
from planner.engine.wording import sentence
from planner.inventory import selectors
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, labels_of, name_of
from planner.kube.quantity import amount, is_bytes, parse, written
from planner.scenarios.models import SIMULATE
from planner.scenarios.plans import asking
from planner.sources.writing import dump_yaml_documents
from planner.web.inventory.lookup import snapshot_or_404
from planner.web.once import once

_LABELS = dict(zip(FIELDS, ("Nominal quota", "Borrowing limit", "Lending limit"), strict=True))


class Row(NamedTuple):
    flavor: str
    resource: str
    use: QuotaUse | None
    fields: list[forms.BoundField]


class QuotaForm(forms.Form):
    def __init__(self, obj: Obj, raised: dict[Slot, int], data: Any = None) -> None:
        """`raised` is added to the nominal quotas that the form starts with."""
        super().__init__(data)
        self.obj = obj
        spec = obj.get("spec") or {}
        self.has_parent = any(spec.get(name) for name in ("cohortName", "cohort", "parentName", "parent"))
        self.columns = FIELDS if self.has_parent else FIELDS[:1]
        self._entries = dict(written_quotas(spec))
        for index, (slot, entry) in enumerate(self._entries.items()):
            for column in self.columns:
                start = entry.get(column)
                if column == "nominalQuota" and slot in raised:
                    start = written(slot[1], amount(slot[1], start or 0) + raised[slot])
                label = f"{_LABELS[column]} of {slot[1]} in {slot[0]}"
                widget = forms.TextInput({"aria-label": label, "placeholder": "none" if column != FIELDS[0] else ""})
                self.fields[f"{column}-{index}"] = forms.CharField(
                    label=label, initial=start, required=column == FIELDS[0], max_length=40, widget=widget
                )

    @property
    def headings(self) -> list[str]:
        return [_LABELS[column] for column in self.columns]

    def rows(self, uses: list[QuotaUse]) -> list[Row]:
        by_slot = {(use.flavor, use.resource): use for use in uses}
        return [
            Row(*slot, by_slot.get(slot), [self[f"{column}-{index}"] for column in self.columns])
            for index, slot in enumerate(self._entries)
        ]

    def clean(self) -> None:
        self.changes: dict[tuple[Slot, str], str | None] = {}
        for index, (slot, entry) in enumerate(self._entries.items()):
            values = {column: self._quantity(f"{column}-{index}", slot[1]) for column in self.columns}
            nominal = values["nominalQuota"]
            lending = values.get("lendingLimit")
            if self.obj["kind"] == "ClusterQueue" and nominal and lending and parse(lending) > parse(nominal):
                self.add_error(f"lendingLimit-{index}", "A queue cannot lend more than its nominal quota.")
            for column, value in values.items():
                if (value and parse(value)) != (None if entry.get(column) is None else parse(entry[column])):
                    self.changes[slot, column] = value
        if not self.errors and not self.changes:
            raise forms.ValidationError("Nothing is changed. Enter another quota or limit.")

    def _quantity(self, name: str, resource: str) -> str | None:
        if not (text := self.cleaned_data.get(name)):
            return None
        try:
            value = parse(text)
            if value < 0:
                raise InputError("it cannot be negative")
            if is_bytes(resource) and 0 < value < 2**20:
                raise InputError(f"{text} means that many bytes; add a unit, as in {text.rstrip('m')}Gi")
        except InputError as error:
            self.add_error(name, sentence(error.message))
            return None
        return str(text)

    def plan(self) -> asking.PlannedQuestion:
        name = name_of(self.obj)
        labels = labels_of(self.obj)
        drafted = with_quotas(self.obj, self.changes) | {
            "metadata": {"name": name} | ({"labels": labels} if labels else {})
        }
        drafted.pop("status", None)
        ((_, resource), column), value = next(iter(self.changes.items()))
        what = (
            f"a {_LABELS[column].lower()} of {value} {resource}" if value and len(self.changes) == 1 else "other quotas"
        )
        return asking.PlannedQuestion(f"What if {name} had {what}?", SIMULATE, dump_yaml_documents([drafted]))


@requires("viewer", write="viewer")
@once
def change(request: HttpRequest, pk: int, kind: str, name: str) -> HttpResponse:
    snapshot = snapshot_or_404(pk)
    user = user_of(request)
    obj = selectors.find_object(snapshot, kind, name) if kind in ("ClusterQueue", "Cohort") else None
    if obj is None:
        raise Http404
    form = QuotaForm(obj, _raised(request), request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            plan = form.plan()
            asking.checked_draft(snapshot, plan.draft)
            return redirect(asking.start(snapshot, plan, user, save=user.can("planner")))
        except InputError as error:
            form.add_error(None, str(error))
    own = [queue for queue in selectors.queues(snapshot).queues if (queue.kind, queue.name) == (kind, name)]
    context = {"snapshot": snapshot, "kind": kind, "name": name, "form": form}
    context["rows"] = form.rows(own[0].quotas if own else [])
    return render(request, "queues/quota.html", context, status=422 if form.errors else 200)


def _raised(request: HttpRequest) -> dict[Slot, int]:
    """A remedy links here with `more=FLAVOR RESOURCE QUANTITY`."""
    try:
        triples = [text.split(" ") for text in request.GET.getlist("more")]
        return {(flavor, resource): amount(resource, more) for flavor, resource, more in triples}
    except (InputError, ValueError):
        return {}
