"""`python -m tests.support.check_install STOWPLAN DATA_DIR` uses an installed copy as a newcomer would."""

import re
import sys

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
    assert server.api.json("GET", "/api/v1/scenarios/")["results"], "the demo did not load"
    scenario = server.api.create_scenario(server.api.import_snapshot("installed", SNAPSHOT), DRAFT)
    assert_fits(server.api.result(server.api.run(scenario)))


if __name__ == "__main__":
    with Server(sys.argv[2], command=[sys.argv[1]]) as installed:
        check(installed)
    print("The installed copy serves pages and static files, imports and simulates.")
