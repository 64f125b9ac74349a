"""The kubelet's admission: the topology, CPU, memory and device managers."""
