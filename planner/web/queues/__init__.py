"""The Queues page, why one job waits, and the form that tries another quota."""
