"""The two files that repeat the list of kinds. After adding a kind, run `python -m tests.support.derived`."""

import re
from pathlib import Path

from deploy.render import role_texts
from planner.sources.command import kubectl_command

ROOT = Path(__file__).parents[2]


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
    for path, text in current_texts().items():
        path.write_text(text)
