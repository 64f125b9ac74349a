"""kube-scheduler: the queue, the cycle, preemption and the plugins."""
