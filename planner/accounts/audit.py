"""Writing and searching the audit list."""

import logging

from django.db.models import Q, QuerySet

from planner.accounts.models import AuditEntry, User

log = logging.getLogger(__name__)

SYSTEM = "(system)"  # no user name can hold brackets


def record(user: User | None, action: str, subject: object = "", detail: str = "") -> None:
    """Note a change, as in `record(user, "deleted scenario", scenario)`. No user means a schedule or a command."""
    fields = {
        "actor": user.username if user else SYSTEM,
        "action": action,
        "subject": str(subject).replace("\0", "")[:300],
        "detail": detail.replace("\0", "")[:2000],
    }
    AuditEntry.objects.create(**fields)
    log.info("%(actor)s %(action)s %(subject)r", fields, extra={"fields": fields})


def search(text: str) -> QuerySet[AuditEntry]:
    """Entries that hold every word of the text, newest first."""
    entries = AuditEntry.objects.all()
    for word in text.split()[:10]:
        word = word[:300]
        entries = entries.filter(Q(actor__icontains=word) | Q(action__icontains=word) | Q(subject__icontains=word))
    return entries
