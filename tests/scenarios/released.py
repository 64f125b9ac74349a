"""Run as a program: writes a database as release 0.1 did, upgrades it, and prints what the product reads from it."""

import json

import django
import msgspec
import zstandard
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from tests.scenarios.released_plans import Migration as Plans

DRAFT = """\
apiVersion: v1
kind: Secret
metadata: {name: keys}
stringData: {password: hunter2-of-old}
---
apiVersion: v1
kind: Pod
metadata: {name: old}
spec:
  containers:
    - {name: main, image: app, env: [{name: TOKEN, value: token-of-old}]}
"""
ASKED = {"question": "fit", "params": {"limit": 3}, "options": {"no_retry": True}}
RESULT = {"verdict": "fits", "note": "token-of-old"}


def packed(value):
    return zstandard.compress(msgspec.json.encode(value))


def write():
    executor = MigrationExecutor(connection)
    state = executor.migrate([key for key in executor.loader.graph.nodes if key[1] == "0001_initial"])
    with connection.schema_editor() as editor:
        state = Plans("0001_initial", "plans").apply(state, editor)
    executor.recorder.record_applied("plans", "0001_initial")
    del state.apps  # so that all the models are built together

    def create(model, **fields):
        return state.apps.get_model(model).objects.create(**fields)

    cluster = create("inventory.Cluster", name="prod")
    snapshot = create("inventory.Snapshot", cluster=cluster)
    scenario = create("scenarios.Scenario", name="Old", snapshot=snapshot, draft=DRAFT)
    done = create("jobs.Job", kind="run", subject_id=1, state="succeeded")
    run = create("scenarios.Run", scenario=scenario, snapshot=snapshot, job=done, draft=DRAFT, **ASKED)
    create("scenarios.Result", run=run, data=packed(RESULT), claims=packed([RESULT]))
    create("plans.FormValues", run=run, values={"yaml": DRAFT})
    create("jobs.Job", kind="run", subject_id=9, state="failed", error="token-of-old")
    create("jobs.Job", kind="run", subject_id=8, state="failed", error="containers[0].env: not token-of-old")
    create("fleets.Fit", run=run, cluster="east", result=RESULT)
    shape = create("plans.Shape", cluster=cluster, name="trainer", draft=DRAFT)
    queued = create("jobs.Job", kind="headroom", subject_id=snapshot.pk)
    create("plans.Headroom", snapshot=snapshot, shape=shape, job=queued)


def read():
    from planner.jobs.models import Job
    from planner.jobs.registry import HANDLERS
    from planner.scenarios.models import FormValues, Headroom, Run, Shape

    run, headroom = Run.objects.get(), Headroom.objects.get()
    return {
        "drafts": [run.scenario.draft, run.draft, headroom.shape.draft, FormValues.objects.get(run=run).values["yaml"]],
        "asked": [{name: getattr(each, name) for name in ASKED} for each in (run, run.scenario)],
        "errors": [job.error for job in Job.objects.filter(state="failed")],
        "fit": run.fits.get().result,
        "results": [run.result, *run.resource_claims],
        "count": [headroom.state, headroom.job.kind in HANDLERS],
        "next_shape": Shape.objects.create(cluster=headroom.shape.cluster, name="next", draft="").pk,
        "old_tables": [name for name in connection.introspection.table_names() if name.startswith("plans_")],
    }


if __name__ == "__main__":
    django.setup()
    write()
    call_command("migrate", verbosity=0)
    print(json.dumps(read()))
