"""Who runs where: every pod and workload of a snapshot, and who holds each GPU."""
