"""Dynamic resource allocation: pools, the allocator, and why a claim fails."""
