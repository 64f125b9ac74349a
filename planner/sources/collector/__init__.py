"""Read a node's topology on the node itself: the kubelet's socket and configuration, and sysfs."""
