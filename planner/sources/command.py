"""The kubectl command that dumps everything Stowplan reads."""

from planner.kube.kinds import KINDS, Kind

LISTED_KINDS = tuple(kind for kind in KINDS.values() if kind.plural)


def resource_name(kind: Kind) -> str:
    """As `kubectl api-resources -o name` prints it."""
    return f"{kind.plural}.{kind.group}" if kind.group else kind.plural


def kubectl_command(output: str = "snapshot.json") -> str:
    """For a POSIX shell. kubectl gives up on a kind that the cluster lacks, so the command first asks which it has."""
    groups: dict[str, list[str]] = {}
    for kind in LISTED_KINDS:
        groups.setdefault(kind.group, []).append(kind.plural)
    patterns = [
        (f"({'|'.join(plurals)})" if len(plurals) > 1 else plurals[0]) + (f".{group}" if group else "")
        for group, plurals in groups.items()
    ]
    lines = "".join(f"  -e '{pattern}' \\\n" for pattern in patterns)
    return (
        'kubectl get -A -o json "$(kubectl api-resources --verbs=list -o name | grep -xE \\\n'
        f'{lines}  | paste -sd, -)" > {output}'
    )
