"""Every route, found from the URL configuration, as each role and as nobody."""

import re
from types import SimpleNamespace

import pytest
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import get_resolver, resolve, reverse

from planner.accounts import tokens
from planner.accounts.access import needed_role
from tests.support.programs import ROOT

# The policy, written apart from the views, so that a view that declares too little is caught.
PUBLIC = {"login", "login-link", "login-oidc", "login-oidc-callback", "logout"}
ADMIN_ONLY = re.compile(r"users|audit|api-(user|token|audit)")
ADMIN_WRITES = re.compile(r"webhook|source-(new|edit|delete)|api-sources?$|connection-test")
OWN_ACCOUNT = {"account", "tokens", "tokens-revoke"}
# Where a viewer may start a run or a listing, which saves nothing else.
ASKING = re.compile(r"(api-)?roster$|plan$|why$|run-pod$|scenario-explain$|api-cluster-question-")
RUN_TABLES = re.compile(r'(INSERT INTO|UPDATE) "(jobs_job|scenarios_run|scenarios_formvalues)"')
GRANTS = {
    "nobody": {"public"},
    "collector": {"public", "collector"},
    "viewer": {"public", "viewer"},
    "planner": {"public", "viewer", "collector", "planner"},
    "admin": {"public", "viewer", "collector", "planner", "admin"},
}


def routes(resolver=None, prefix=""):
    for entry in (resolver or get_resolver()).url_patterns:
        pattern = prefix + str(entry.pattern)
        if hasattr(entry, "url_patterns"):
            yield from routes(entry, pattern)
        else:
            yield SimpleNamespace(pattern=pattern, name=entry.name, callback=entry.callback)


def is_rest(route):
    return hasattr(route.callback, "cls")


def role_for(route, method):
    view = route.callback
    if is_rest(route):
        view = view.cls(**view.initkwargs, request=SimpleNamespace(method=method))
    return needed_role(view, method)


def methods_of(route):
    if not is_rest(route):
        return ["GET", "POST"]
    view = route.callback
    served = set(getattr(view, "actions", None) or dir(view.cls)) & set(view.cls.http_method_names)
    return [method for method in ("GET", "POST", "PUT", "PATCH", "DELETE") if method.lower() in served]


def path_of(route, site, **more):
    """The route's address, with each parameter named by the part of the path before it."""
    known = {"clusters": site.cluster, "sources": site.cluster, "nodes": site.node, "scenarios": site.scenario}
    known |= {"snapshots": site.snapshot, "import": site.snapshot, "runs": site.run, "compare": site.run, "pods": 0}
    known |= {"topologies": site.node}
    parameters = re.findall(r"([^/]*)/(?=<(?:\w+:)?(\w+)>)", route.pattern)
    return reverse(route.name, kwargs={name: (known | more).get(before, 1) for before, name in parameters})


def test_declared_roles_follow_the_policy():
    for route in routes():
        for method in methods_of(route):
            role, where = role_for(route, method), f"{method} {route.pattern}"
            assert role in GRANTS["admin"], f"{where} declares no role"
            assert (role == "public") == (route.name in PUBLIC), where
            if ADMIN_ONLY.match(route.name) or (method != "GET" and ADMIN_WRITES.search(route.name)):
                assert role == "admin", where
            if role == "collector":
                assert method != "GET" and "topolog" in route.name, where
        assert not is_rest(route) or re.match("api/v1/|metrics$", route.pattern)


@pytest.mark.parametrize("who", GRANTS)
def test_every_route(who, site, make_user, no_network):
    client, headers = Client(raise_request_exception=False), {}
    if who != "nobody":
        _, secret = tokens.create(who, who, cluster=site.cluster if who == "collector" else "")
        headers = {"Authorization": f"Bearer {secret}"}
    person = make_user(who) if who in ("viewer", "planner", "admin") else None
    ids = {"users": make_user("viewer", "other").pk, "tokens": tokens.create("other", "viewer")[0].pk}

    faults, visited = [], 0
    for route in routes():
        path = path_of(route, site, **ids)
        assert resolve(path).url_name == route.name, f"another route hides {route.pattern}"
        for method in methods_of(route):
            with transaction.atomic():
                client.cookies.clear()
                if person and not is_rest(route):
                    client.force_login(person)
                with CaptureQueriesContext(connection) as queries:
                    response = client.generic(method, path, headers=headers)
                transaction.set_rollback(True)
            visited += 1
            status = response.status_code
            refused = status in (401, 403) or (status == 302 and response.url.startswith("/sign-in/?next="))
            wrote = any(
                query["sql"].startswith(("INSERT", "UPDATE", "DELETE")) and "accounts_token" not in query["sql"]
                for query in queries
                if refused or not (ASKING.match(route.name) and RUN_TABLES.match(query["sql"]))
            )
            if status >= 500:
                faults.append(f"{method} {path}: {status} {response.exc_info and response.exc_info[1]!r}")
            elif route.name in PUBLIC:
                continue
            elif refused == (role_for(route, method) in GRANTS[who]):
                faults.append(f"{method} {path}: {status}, but it needs {role_for(route, method)}")
            elif wrote and (refused or (who == "viewer" and route.name not in OWN_ACCOUNT)):
                faults.append(f"{method} {path}: changed the database")
    assert not faults, "\n".join(faults)
    assert visited > 100


def test_the_schema_sums_up_each_operation_and_the_manual_lists_each_route(viewer_api):
    paths = viewer_api.get("/api/v1/schema/").json()["paths"]
    assert all(operation["summary"] for path in paths.values() for operation in path.values())
    cluster = paths["/api/v1/clusters/{name}/"]["delete"]
    assert (cluster["summary"], cluster["description"].endswith("Needs the admin role.")) == ("Delete a cluster", True)
    listed = re.findall(r"`([-\w/]+/)`", (ROOT / "docs/rest.md").read_text())
    patterns = [re.sub("[A-Z]+", "[^/]+", f"/api/v1/{route}") for route in listed]
    assert not [path for path in paths if not any(re.fullmatch(pattern, path) for pattern in patterns)]


def test_a_page_that_declares_no_role_is_refused(rf, make_user):
    from django.core.exceptions import PermissionDenied

    from planner.accounts.access import AccessMiddleware

    request = rf.get("/")
    request.user = make_user("admin")
    with pytest.raises(PermissionDenied):
        AccessMiddleware(print).process_view(request, lambda request: None, (), {})
