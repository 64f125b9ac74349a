"""The two files that repeat the list of kinds. After adding a kind, run `python -m tests.support.derived`."""

import re
from pathlib import Path

from planner.sources.command import kubectl_command, plurals_by_group

ROOT = Path(__file__).parents[2]


def _rule(group, plurals):
    inline = f" [{', '.join(plurals)}]"
    resources = inline if len(inline) < 100 else "".join(f"\n  - {plural}" for plural in plurals)
    return f"- apiGroups: [{group or repr(group)}]\n  resources:{resources}\n  verbs: [list]\n"


def current_texts():
    rules = "rules:\n" + "".join(_rule(*entry) for entry in plurals_by_group().items())
    role, page = ROOT / "deploy/clusterrole.yaml", ROOT / "docs/importing.md"
    return {
        role: re.sub(r"(?m)^rules:\n(?:[- ] .*\n)+", lambda _: rules, role.read_text(), count=1),
        page: re.sub(
            r'(?s)kubectl get -A -o json "\$\(.*?snapshot\.json', lambda _: kubectl_command(), page.read_text(), count=1
        ),
    }


if __name__ == "__main__":
    for path, text in current_texts().items():
        path.write_text(text)
