"""What people pass by mistake: kubectl's output for humans, and files that are not text. Each is refused by name."""

import re
from collections.abc import Iterator

from planner.sources.documents import Document, NotKubernetes
from planner.sources.text import Text

_INSTEAD = "run `kubectl get` with `-o yaml` or `-o json` instead, as in `kubectl get nodes,pods -A -o json`"
_MISTAKES = [
    (re.compile(pattern), message)
    for pattern, message in (
        (
            rb"\s*(?:NAMESPACE|NAME)(?:[ \t]+[A-Z(][-A-Z()%/_.]*)*[ \t]*(?:\n|\Z)",
            f"this is kubectl's table output; {_INSTEAD}",
        ),
        (
            rb"(?:[a-z0-9][^\s:]*(?: {3,}[^\s:]++(?: [^\s:]++)*){2,} *\n)+\Z",
            f"this is kubectl's table output, without its header; {_INSTEAD}",
        ),
        (
            rb"\s*(?:Release [^\n]*\n)?NAME: \S+\nLAST DEPLOYED: ",
            "this is the report of `helm install`; use the output of `helm template` or `helm get manifest`",
        ),
        (
            rb"\s*Name: +\S+ *\n(?:[^\n]*\n){0,8}?(?:Namespace|Labels|Roles|Annotations): ",
            f"this is the output of `kubectl describe`; {_INSTEAD}",
        ),
        (
            rb"\s*(?:[a-z][a-z0-9.]*/[-a-z0-9.:]+\n)+\Z",
            f"this is a list of names from `kubectl get -o name`; {_INSTEAD}",
        ),
        (
            rb"\s*(?:Architecture: +\S+\n|# The following is the parsable)",
            "this is `lscpu` output; `stowplan topology` turns it into a NodeTopology",
        ),
        (rb"\s*<(?i:!doctype|html|\?xml)", "this is a web page, not Kubernetes objects; download the raw file"),
        (rb"\{\\rtf", "this is rich text (RTF); save it again as plain text"),
        (r"\(µ/ý|7z¼¯|Rar!".encode(), "this sort of archive is not read; pack it as .zip, .gz or .tar.gz"),
        (rb"k8s\x00", f"this is Kubernetes' protobuf encoding; {_INSTEAD}"),
        (
            rb"[^\x00]{0,4096}\x00",
            "this is not a text file, or is UTF-16 that is cut or has no BOM; save it as UTF-8",
        ),
    )
]


def recognizes(text: Text) -> bool:
    return any(pattern.match(text.head) for pattern, _ in _MISTAKES)


def read(text: Text) -> Iterator[Document]:
    raise NotKubernetes(next(message for pattern, message in _MISTAKES if pattern.match(text.head)))
