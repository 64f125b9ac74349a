"""REST over real HTTP, with the examples of docs/rest.md run as written."""

import json
import os
import re
import subprocess

from tests.support.programs import ROOT, program
from tests.support.smoke import SNAPSHOT


def test_the_curl_examples(server, tmp_path):
    path = os.pathsep.join([*(os.path.dirname(program(name)) for name in ("curl", "jq")), os.defpath])
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/rest.md").read_text(), re.DOTALL))
    (tmp_path / "cluster.yaml").write_text(SNAPSHOT)
    env = {"PATH": path, "SERVER": server.url, "TOKEN": server.token("planner")}
    output = subprocess.check_output(["bash", "-euo", "pipefail", "-c", script], cwd=tmp_path, env=env, timeout=300)
    assert [json.loads(line) for line in output.splitlines()] == [
        {"state": "succeeded", "error": ""},
        {"node": "node-a", "name": "gpu-0", "model": "Example GPU"},
        {"valid": True, "errors": []},
        {"name": "web", "status": "scheduled", "node": "node-a"},
        {"verdict": "fits", "count": 2},
    ]


def test_a_client_that_is_still_sending_gets_the_refusal(server):
    response = server.api.post("/api/v1/scenarios/", json={"draft": " " * (100 << 20)})
    assert (response.status_code, "request size limit" in response.json()["detail"]) == (413, True)
