"""`python -m tests.support.check_install STOWPLAN DATA_DIR` uses an installed copy as a newcomer would."""

import re
import subprocess
import sys
from pathlib import Path

import requests

from tests.support.server import Server, follow_link
from tests.support.smoke import DRAFT, SNAPSHOT, assert_fits

# Many dependencies load only for one question or format.
IMPORT_ALL = """
import importlib, pkgutil, planner
for module in pkgutil.walk_packages(planner.__path__, "planner."):
    importlib.import_module(module.name)
"""


def check(server):
    server.cli("manage", "shell", "--command", IMPORT_ALL)
    browser = requests.Session()
    browser.trust_env = False
    follow_link(browser, server.sign_in_link)
    for path in ("/", "/scenarios/", "/api/v1/docs/"):
        page = browser.get(server.url + path)
        assert page.ok, f"{path}: {page.status_code}"
        files = set(re.findall(r'"(/static/[^"#]+)', page.text))
        assert files, f"{path} links no static file"
        for file in files:
            assert browser.get(server.url + file).ok, f"{file} is not served"
    assert "kind: ClusterRole" in browser.get(f"{server.url}/sources/clusterrole.yaml").text
    assert server.api.json("GET", "/api/v1/scenarios/")["results"], "the demo did not load"
    scenario = server.api.create_scenario(server.api.import_snapshot("installed", SNAPSHOT), DRAFT)
    assert_fits(server.api.result(server.api.run(scenario)))


def check_gate(server, programs):
    """As kubectl would start the plugin, with a viewer's token."""
    place = ["--cluster=installed", f"--server={server.url}", f"--token={server.token('viewer')}"]
    command = [programs / "kubectl-stowplan", "simulate", *place, "-f", "-", "-o", "markdown"]
    done = subprocess.run(command, input=DRAFT, capture_output=True, text=True, cwd=programs)
    assert done.returncode == 0 and "Stowplan: fits" in done.stdout, done.stdout + done.stderr


if __name__ == "__main__":
    with Server(sys.argv[2], command=[sys.argv[1]]) as installed:
        check(installed)
        check_gate(installed, Path(sys.argv[1]).parent)
    print("The installed copy serves pages and static files, imports, simulates and gates.")
