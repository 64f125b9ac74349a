"""Durable background jobs: the database row is the truth, and the broker only wakes a worker."""
