"""The files under deploy/ that derive from something else."""

from pathlib import Path

from planner.sources.live import role
from planner.sources.writing import dump_yaml_documents

DEPLOY = Path(__file__).resolve().parent
NOTICE = "# Written by `python -m tests.support.derived`.\n"
READER = """\
# What a live import needs: `list`, and nothing else, on the kinds that Stowplan reads. No Secrets, and of
# ConfigMaps only Kueue's settings.
# A rule for a kind that the cluster does not serve does no harm. The namespace `stowplan` must exist.
"""


def role_texts() -> dict[Path, str]:
    return {DEPLOY / "clusterrole.yaml": NOTICE + READER + dump_yaml_documents(role.role_objects())}
