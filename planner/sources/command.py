"""The kubectl command that dumps everything Stowplan reads."""

from planner.kube.kinds import KINDS
from planner.sources import autoscaler_status, kueue_config

LISTED_KINDS = tuple(kind for kind in KINDS.values() if kind.plural)


def plurals_by_group() -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for kind in LISTED_KINDS:
        groups.setdefault(kind.group, []).append(kind.plural)
    return groups


def kubectl_command() -> str:
    """For a POSIX shell. kubectl gives up on a kind that the cluster lacks, so the command first asks which it has.

    Its refusals go into the file too, or a forbidden kind would seem to have no objects.
    """
    patterns = [
        (f"({'|'.join(plurals)})" if len(plurals) > 1 else plurals[0]) + (f".{group}" if group else "")
        for group, plurals in plurals_by_group().items()
    ]
    lines = "".join(f"  -e '{pattern}' \\\n" for pattern in patterns)
    return (
        f"{{ kubectl get configmaps -A -o json --field-selector {kueue_config.FIELD_SELECTOR} 2>/dev/null\n"
        f"kubectl get configmaps -A -o json --field-selector {autoscaler_status.FIELD_SELECTOR} 2>/dev/null\n"
        'kubectl get -A -o json "$(kubectl api-resources --verbs=list -o name | grep -xE \\\n'
        f'{lines}  | paste -sd, -)" 2>&1; }} > snapshot.json'
    )
