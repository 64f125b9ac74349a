"""One journalled simulation: objects change, controllers reconcile, pods are admitted and placed."""
