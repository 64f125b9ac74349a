"""The files under deploy/ that derive from the kinds' records, and those that derive from the Helm chart."""

import subprocess
from pathlib import Path

from planner.sources.live import role
from planner.sources.writing import dump_yaml

DEPLOY = Path(__file__).resolve().parent
CHART = DEPLOY / "helm/stowplan"
NOTICE = "# Written by `python -m tests.support.derived`.\n"
READER = """\
# What a live import needs: `list`, and nothing else, on the kinds that Stowplan reads. No Secrets, and only
# two ConfigMaps by name. A rule for a kind that the cluster does not serve does no harm.
# The namespace `stowplan` must exist.
"""
KUBELET_CONFIG = """\
# Optional: lets a live import read each kubelet's CPU, memory and topology manager settings from /configz.
#
# This is NOT a read-only permission. `get` on nodes/proxy opens the whole kubelet API, through which the holder
# can run commands in any container. Stowplan asks only for /configz, but a leaked token could do more.
# The node collector (collector.yaml) reads the same settings without it.
"""
COLLECTOR = """\
# Reads each node's NUMA topology and what its kubelet has handed out, and pushes it to Stowplan.
# It has no access to the API server, and every mount is read-only. See docs/topology.md.
#
# In a copy, set the image, STOWPLAN_SERVER and STOWPLAN_CLUSTER. Apply it, then store a collector token:
#   kubectl -n stowplan-collector create secret generic stowplan-collector --from-file=token=token.txt
"""


def role_texts() -> dict[Path, str]:
    return {CHART / "files/reader-rules.yaml": NOTICE + dump_yaml(role.rules())}


def chart_texts(helm: str) -> dict[Path, str]:
    """For those who use kubectl alone. kustomization.yaml supplies the settings, and its user the Secret."""

    def rendered(name: str, *values: str) -> str:
        options = [f"--set={value}" for value in ("plainNames=true", "existingSecret=stowplan", *values)]
        command = [helm, "template", "stowplan", str(CHART), f"--show-only=templates/{name}", *options]
        text = subprocess.check_output([*command, f"--namespace={role.NAMESPACE}"], text=True)
        return text.replace(NOTICE, "").strip() + "\n"

    collector = ["collector.enabled=true", "collector.cluster=my-cluster", "url=https://stowplan.example.com"]
    reader = ["reader.enabled=true", "reader.kubeletConfig=true"]
    texts = {
        "clusterrole.yaml": READER + rendered("reader.yaml", *reader),
        "clusterrole-kubelet-config.yaml": KUBELET_CONFIG + rendered("reader-kubelet-config.yaml", *reader),
        "collector.yaml": COLLECTOR + rendered("collector.yaml", *collector),
        **{f"kubernetes/{name}": rendered(name) for name in ("stowplan.yaml", "postgres.yaml", "redis.yaml")},
    }
    return {DEPLOY / name: NOTICE + text for name, text in texts.items()}
