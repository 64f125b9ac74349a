"""Dynamic Resource Allocation's objects, from every API generation, in one model."""
