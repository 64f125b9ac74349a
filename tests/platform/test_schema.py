"""Schemathesis against the OpenAPI schema. It calls the application in this process, where no job runs."""

import os
import re

import hypothesis
import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections, transaction
from hypothesis import strategies

from planner.accounts import tokens

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 8))
# These call the address that they are given, so they get no made-up ones. Their own tests cover bad input.
CALLS_OUT = re.compile(r"/sources/|/connection-tests/|/webhook/")


@pytest.fixture
def application():
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)  # as Django's test client does, to stay in the test's transaction
    yield WSGIHandler()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def real_values(site, path):
    """Parameters that name things which exist, so that made-up input gets past the first look-up."""
    ids = {"snapshots": site.snapshot, "scenarios": site.scenario, "runs": site.run}
    in_path = {"id": ids.get(path.split("/")[3], 1), "name": site.node if "/nodes/" in path else site.cluster}
    return in_path | {
        "other": site.run,
        "node": site.node,
        "snapshot": site.snapshot,
        "scenario": site.scenario,
        "cluster": site.cluster,
    }


@pytest.mark.parametrize("mode", schemathesis.GenerationMode)
def test_no_request_gets_a_server_error(mode, site, application, no_network, settings):
    settings.REQUESTS_PER_SECOND = 10**6
    headers = {"Authorization": f"Bearer {tokens.create('fuzz', 'admin')[1]}"}
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema/", application, headers=headers)
    operations = [result.ok() for result in schema.get_all_operations()]
    faults, statuses = {}, set()

    def explore(operation):
        @hypothesis.settings(
            max_examples=EXAMPLES,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(operation.as_strategy(generation_mode=mode), strategies.booleans())
        def send(case, invent_ids):
            for values in () if invent_ids else (case.path_parameters, case.body):
                if isinstance(values, dict):
                    values.update({k: v for k, v in real_values(site, operation.path).items() if k in values})
            with transaction.atomic():
                response = case.call(headers=headers)
                transaction.set_rollback(True)
            statuses.add(response.status_code)
            if response.status_code >= 500:
                faults[operation.label] = f"{case.path_parameters} {case.query} {case.body!r:.500}"

        send()

    for operation in operations:
        if operation.method.upper() == "GET" or not CALLS_OUT.search(operation.path):
            try:
                explore(operation)
            except (hypothesis.errors.Unsatisfiable, schemathesis.core.control.SkipTest):
                assert mode == schemathesis.GenerationMode.NEGATIVE  # it takes no input that could be wrong
    assert not faults, "\n".join(f"{label}: {case}" for label, case in faults.items())
    assert len(operations) > 30
    assert {200, 400, 404} <= statuses
