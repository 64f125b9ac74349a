"""How the apps above this one learn of a result."""

from django.dispatch import Signal

# Sent with `run=`, inside the transaction that stores the run's result.
run_succeeded = Signal()
