"""What people copy from a node (lscpu, cAdvisor, kubelet replies and settings), read into a NodeTopology."""
