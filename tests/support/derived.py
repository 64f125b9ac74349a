"""`python -m tests.support.derived` rewrites the files that repeat the list of kinds, or the Helm chart."""

import re

from deploy.render import chart_texts, role_texts
from planner.sources.command import kubectl_command
from tests.support.programs import ROOT, find


def current_texts():
    page = ROOT / "docs/importing.md"
    return role_texts() | {
        page: re.sub(
            r"(?s)(\{ )?kubectl get (configmaps )?-A -o json .*?snapshot\.json",
            lambda _: kubectl_command(),
            page.read_text(),
            count=1,
        ),
    }


if __name__ == "__main__":
    for path, text in current_texts().items():  # first, as the chart reads one of them
        path.write_text(text)
    if not (helm := find("helm")):
        raise SystemExit("There is no helm, so the files that derive from the chart stay as they are.")
    for path, text in chart_texts(helm).items():
        path.write_text(text)
