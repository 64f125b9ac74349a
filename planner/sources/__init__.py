"""Where objects come from: files, a live API server, a node's kubelet."""
