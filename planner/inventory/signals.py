"""How the apps above this one learn of a new snapshot."""

from django.dispatch import Signal

# Sent with `snapshot=`, inside the transaction that makes the snapshot visible.
snapshot_imported = Signal()
