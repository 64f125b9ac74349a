"""The sample fleet."""

from django.core.management import call_command

from planner.inventory.models import Cluster, Snapshot
from planner.scenarios import examples, services
from planner.scenarios.models import Run, Scenario


def test_the_fleet_loads_once_and_all_its_scenarios_and_examples_are_answered(planner_client, run_jobs):
    assert "Add the sample fleet" in planner_client.get("/scenarios/").text
    planner_client.post("/demo/")
    counts = [model.objects.count() for model in (Cluster, Snapshot, Scenario, Run)]
    call_command("load_demo", verbosity=0)
    assert counts == [model.objects.count() for model in (Cluster, Snapshot, Scenario, Run)]
    assert all(counts) and not Cluster.objects.filter(is_demo=False).exists()

    prepared = list(Run.objects.values_list("pk", flat=True))
    for cluster in Cluster.objects.all():
        for example in examples.for_snapshot(cluster.latest):
            services.start_run(services.create_scenario(example.key, cluster.latest, example.draft))
    assert [(job, job.error) for job in run_jobs() if job.state != "succeeded"] == []
    for run in Run.objects.filter(pk__in=prepared):
        assert "made up" in planner_client.get(run.get_absolute_url()).text
