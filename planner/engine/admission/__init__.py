"""What the API server does with a request: defaults and webhooks, quotas, and the eviction API."""
