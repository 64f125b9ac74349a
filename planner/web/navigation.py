"""The sidebar's links."""

from typing import Any, NamedTuple

from django.http import HttpRequest
from django.urls import reverse


class MenuEntry(NamedTuple):
    label: str
    icon: str
    route: str
    also: tuple[str, ...] = ()  # other routes on which this entry is the current one
    role: str = "viewer"
    needs_nodes: bool = False
    needs_queues: bool = False


class Link(NamedTuple):
    label: str
    icon: str
    url: str
    current: bool


MAIN = (
    MenuEntry("Clusters", "boxes", "home"),
    MenuEntry(
        "Scenarios",
        "flask-conical",
        "scenarios",
        ("scenario", "run", "run-pod", "run-report", "run-choose", "run-compare"),
    ),
    MenuEntry("Fleet", "globe", "fleet"),
    MenuEntry("Live sources", "refresh-cw", "sources", ("source", "source-new", "source-edit")),
    MenuEntry("Import", "upload", "import", role="planner"),
)
SNAPSHOT = (
    MenuEntry(
        "Overview",
        "layout-dashboard",
        "snapshot",
        ("cluster", "cluster-history", "cluster-usage", "cluster-prices", "cluster-settings"),
    ),
    MenuEntry("Map", "eye", "cluster-map", needs_nodes=True),
    MenuEntry("Nodes", "server", "nodes", ("node", "topology-upload", "numa-zones"), needs_nodes=True),
    MenuEntry("Devices", "microchip", "devices", needs_nodes=True),
    MenuEntry("Queues", "clock", "queues", needs_queues=True),
    MenuEntry("Workloads", "boxes", "workloads", ("pods",), needs_nodes=True),
    MenuEntry("Plan", "calculator", "plan", needs_nodes=True),
)
NEW_SCENARIO = MenuEntry("New scenario", "plus", "scenario-new", ("scenario-claim",), role="planner")
ACCOUNT = (
    MenuEntry("Account", "user", "account"),
    MenuEntry("Tokens", "key-round", "tokens"),
    MenuEntry("REST API", "book-open", "api-docs"),
    MenuEntry("Users", "users", "users", ("user",), role="admin"),
    MenuEntry("Audit", "scroll-text", "audit", role="admin"),
)


def has_role(user: Any, role: str) -> bool:
    return getattr(user, "is_authenticated", False) and user.can(role)


def groups(request: HttpRequest, snapshot: Any) -> list[tuple[str, list[Link]]]:
    """Titled groups of links. A snapshot in view adds a group of its own pages."""
    found = [("", _links(request, MAIN))]
    if snapshot:
        entries = tuple(entry for entry in SNAPSHOT if snapshot.node_count or not entry.needs_nodes)
        entries = tuple(entry for entry in entries if not entry.needs_queues or snapshot.summary.get("queues"))
        links = _links(request, entries, snapshot.pk)
        for new in _links(request, (NEW_SCENARIO,)):
            links.append(new._replace(url=f"{new.url}?snapshot={snapshot.pk}"))
        found.append((snapshot.cluster.name, links))
    return found


def settings(request: HttpRequest) -> list[Link]:
    """Seldom used, so they are folded away."""
    return _links(request, ACCOUNT)


def _links(request: HttpRequest, entries: tuple[MenuEntry, ...], *args: object) -> list[Link]:
    here = getattr(request.resolver_match, "url_name", None) or ""
    links = []
    for entry in entries:
        url = reverse(entry.route, args=args)
        if has_role(request.user, entry.role):
            current = here == entry.route or here in entry.also or (url != "/" and here.startswith(entry.route + "-"))
            links.append(Link(entry.label, entry.icon, url, current))
    return links
