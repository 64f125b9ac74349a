import re

from planner.scenarios.models import Run
from tests.scenarios.cluster import text
from tests.scenarios.test_pages import editor_text
from tests.support.build import node, obj, pod, workload


def test_try_it_opens_the_changed_draft_which_fits(planner_client, viewer_client, answered, run_jobs):
    untouched = "# Kept as it is.\napiVersion: v1\nkind: Namespace\nmetadata: {name: spare}\n"
    run = answered(f"{untouched}---\n{text(workload('w', 2, cpu='9'))}")
    address = re.search(r'href="([^"]*)">Try it', planner_client.get(run.get_absolute_url()).text)[1]
    assert "Try it" not in viewer_client.get(run.get_absolute_url()).text
    assert viewer_client.get(address).status_code == 403
    assert planner_client.get(f"/runs/{run.pk}/try/0/").status_code == 404

    draft = editor_text(planner_client.get(address))
    assert draft.startswith(untouched) and 'cpu: "8"' in draft
    planner_client.post(address, {"snapshot": run.snapshot_id, "draft": draft})
    run_jobs()
    assert (run.verdict, Run.objects.latest("pk").verdict) == ("does-not-fit", "fits")


def test_a_pod_that_would_never_start_says_so_in_its_row(planner_client, answered):
    function = "example.com/vf"
    network = obj("k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition", "fast", "default")
    network["metadata"]["annotations"] = {"k8s.v1.cni.cncf.io/resourceName": function}
    drafted = pod("p", extra={function: "1"})
    drafted["metadata"]["annotations"] = {"k8s.v1.cni.cncf.io/networks": "fast, fast"}
    run = answered(text(node("c", extra={function: "2"}), network, drafted))
    for address in (run.get_absolute_url(), f"/runs/{run.pk}/pods.csv"):
        assert "It would never start" in planner_client.get(address).getvalue().decode()
