"""The claim form. Its whole state is its address, so a link, a reload and Back all keep what was typed."""

import re
from dataclasses import dataclass, field
from itertools import count, takewhile

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache

from planner.accounts.access import requires, user_of
from planner.engine.dra.catalog import CatalogAttribute, MatchCount
from planner.inventory.models import Snapshot
from planner.kube import quantity
from planner.kube.errors import InputError
from planner.scenarios import checking, claims, services
from planner.scenarios.offers import DevicesOnOffer
from planner.sources.validating import Problem, Verdict
from planner.sources.writing import dump_yaml_documents
from planner.web.common import render_page, wants_fragment
from planner.web.once import once
from planner.web.scenarios.choosing import choose_snapshot, snapshot_of_form

MOST_REQUESTS = MOST_CONDITIONS = 8
MOST_LISTED_VALUES = 30
DEFAULTS = {
    "name": "my-claim",
    "namespace": "default",
    "match": "",
    "workload": "Pod",
    "replicas": "2",
    "cpu": "1",
    "memory": "1Gi",
}
# Where a field of the draft comes from.
_FIELDS = {
    r"requests\[(\d+)\](\.name)?$": r"r\1-name",
    r"requests\[(\d+)\].*\.count$": r"r\1-count",
    r"\b(cpu|memory)\]?$": r"\1",
    r"\b(replicas|parallelism|completions)$": "replicas",
    r"^metadata\.namespace$": "namespace",
    r"^metadata\.name$|[lL]abels|TemplateName$|^spec\.selector": "name",
}


@dataclass
class ConditionRow:
    attribute: CatalogAttribute | None = None
    operator: str = ""
    value: str = ""
    outdated: bool = False  # the page still shows another attribute's operators and values

    @property
    def operators(self) -> dict[str, str]:
        return claims.operators_for(self.attribute.type) if self.attribute else {}

    @property
    def mistake(self) -> str:
        """A malformed amount is valid CEL, and would only fail when a device is tried."""
        try:
            if self.attribute and self.attribute.type == "quantity":
                quantity.parse(self.value)
        except InputError as error:
            return error.message
        return ""

    @property
    def listed(self) -> bool:
        """Whether the value is chosen from a list. Any amount makes sense for a capacity, so that is typed."""
        found = self.attribute
        return bool(found and found.counted and found.type != "quantity" and len(found.values) <= MOST_LISTED_VALUES)


@dataclass
class RequestRow:
    name: str
    device_class: str
    count: str = "1"
    conditions: list[ConditionRow] = field(default_factory=list)
    outdated: bool = False  # the page still shows another class's attributes
    attributes: dict[str, CatalogAttribute] = field(default_factory=dict)
    matches: MatchCount | None = None


class ClaimForm:
    """Fields are named r0-class, r0-c1-value and so on. Each `-shown` field says what its neighbours were drawn for."""

    def __init__(self, data: QueryDict, snapshot: Snapshot) -> None:
        self.offer = DevicesOnOffer(snapshot)
        self.data = data
        self.values = {name: data.get(name, default).strip() for name, default in DEFAULTS.items()}
        if self.values["workload"] not in claims.WORKLOADS:
            self.values["workload"] = DEFAULTS["workload"]
        self.tolerate = "tolerate" in data or "r0-class" not in data
        self.requests = [self._request(prefix) for prefix in self._prefixes("r", "class", MOST_REQUESTS)]
        self._edit(data.get("edit", ""))
        if not self.requests and self.offer.classes:
            self._add_request()
        self.draft = self._draft() if self.requests else ""

    def _prefixes(self, stem: str, key: str, most: int) -> list[str]:
        prefixes = (f"{stem}{number}-" for number in range(most))
        return list(takewhile(lambda prefix: prefix + key in self.data, prefixes))

    def _request(self, prefix: str) -> RequestRow:
        name, device_class, amount = (self.data.get(prefix + key, "").strip() for key in ("name", "class", "count"))
        row = RequestRow(
            name, device_class, amount, outdated=self.data.get(prefix + "shown", device_class) != device_class
        )
        offered = self.offer.attributes(device_class)
        row.conditions = [
            self._condition(each, offered) for each in self._prefixes(prefix + "c", "attribute", MOST_CONDITIONS)
        ]
        return row

    def _condition(self, prefix: str, offered: dict[str, CatalogAttribute]) -> ConditionRow:
        name, operator, value = (self.data.get(prefix + key, "") for key in ("attribute", "operator", "value"))
        row = ConditionRow(offered.get(name), operator, value, self.data.get(prefix + "shown", name) != name)
        if row.attribute and (row.outdated or (row.listed and value not in row.attribute.values)):
            row.operator = ""
            row.value = next(iter(row.attribute.values), "")
            row.outdated = True
        if row.operator not in row.operators:
            row.operator = next(iter(row.operators), "")
        return row

    def _edit(self, button: str) -> None:
        """What an add or remove button asks for: "add", "add 0", "remove 1" or "remove 1 0"."""
        action, *words = button.split() or [""]
        place = [int(word) for word in words if word.isdecimal() and len(word) < 3]
        if place and place[0] >= len(self.requests):
            return
        match action, place:
            case "add", [] if len(self.requests) < MOST_REQUESTS and self.offer.classes:
                self._add_request()
            case "add", [request] if len(self.requests[request].conditions) < MOST_CONDITIONS:
                self.requests[request].conditions.append(ConditionRow())
            case "remove", [request]:
                del self.requests[request]
            case "remove", [request, condition]:
                del self.requests[request].conditions[condition : condition + 1]

    def _add_request(self) -> None:
        """Suggests a sort of device that is not asked for yet: after a GPU, a NIC."""
        asked = {self.offer.category(row.device_class) for row in self.requests}
        chosen = min(self.offer.classes, key=lambda name: self.offer.category(name) in asked)
        stem = self.offer.category(chosen).replace("other", "device")
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        taken = {row.name for row in self.requests}
        self.requests.append(RequestRow(next(name for name in names if name not in taken), chosen))

    def _draft(self) -> str:
        requests = []
        for row in self.requests:
            row.attributes = self.offer.attributes(row.device_class)
            expressions = [
                self.offer.selector(row.device_class, each.attribute.name, each.operator, each.value)
                for each in row.conditions
                if each.attribute
            ]
            mistake = next((each.mistake for each in row.conditions if each.mistake), "")
            row.matches = MatchCount(error=mistake) if mistake else self.offer.matches(row.device_class, expressions)
            requests.append(claims.Request(row.name, row.device_class, row.count, expressions))
        claim = claims.ClaimSketch(
            requests=requests,
            match_attribute=self.values["match"],
            tolerated=self.offer.taints if self.tolerate else [],
            **{name: value for name, value in self.values.items() if name != "match"},
        )
        return dump_yaml_documents(claims.manifests(claim, self.offer.catalog.version))

    @property
    def matchable(self) -> list[str]:
        """The attributes that every request's devices have, and the chosen one even if they do not."""
        shared = self.offer.shared_attributes([row.device_class for row in self.requests])
        return sorted({*shared, self.values["match"]} - {""})


@requires("planner")
@never_cache
def build(request: HttpRequest) -> HttpResponse:
    """HTMX posts each change, since the fields of a large claim are too long for a query."""
    if (snapshot := snapshot_of_form(request)) is None:
        return choose_snapshot(request)
    form = ClaimForm(request.POST or request.GET, snapshot)
    if request.method == "POST" and not wants_fragment(request):
        return _simulate(request, form)
    return _page(request, form, checking.check(form.draft, snapshot))


@once
def _simulate(request: HttpRequest, form: ClaimForm) -> HttpResponse:
    snapshot = form.offer.snapshot
    user = user_of(request)
    verdict = checking.check(form.draft, snapshot)
    if not form.requests or not verdict.valid or any(each.mistake for row in form.requests for each in row.conditions):
        return _page(request, form, verdict, status=422)
    scenario = services.create_scenario(checking.suggested_name(form.draft), snapshot, form.draft, user)
    return redirect(services.start_run(scenario, user=user))


def _by_field(problems: list[Problem]) -> dict[str, Problem]:
    """The first problem of each field of the form that has one."""
    found: dict[str, Problem] = {}
    for problem in problems:
        for pattern, name in _FIELDS.items():
            if match := re.search(pattern, problem.field):
                found.setdefault(match.expand(name), problem)
                break
    return found


def _page(request: HttpRequest, form: ClaimForm, verdict: Verdict, status: int = 200) -> HttpResponse:
    context = {"form": form, "snapshot": form.offer.snapshot, "verdict": verdict, "workloads": claims.WORKLOADS}
    mistakes = _by_field(verdict.errors)
    context["mistakes"] = {name: problem.message for name, problem in mistakes.items()}
    context["unplaced"] = [problem for problem in verdict.errors if not _by_field([problem])]
    # Typing swaps only what follows from it, never the fields themselves, so that no keystroke is lost.
    context["live"] = wants_fragment(request) and "edit" not in form.data
    fragment = "live" if context["live"] else "form"
    return render_page(request, "scenarios/claim.html", context, fragment=fragment, status=status)
