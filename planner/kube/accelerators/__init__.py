"""What a node's extended resources, labels and annotations say of its physical devices."""
