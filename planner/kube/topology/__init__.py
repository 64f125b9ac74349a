"""A node's hardware and what its kubelet has handed out, from every source, as one model."""
