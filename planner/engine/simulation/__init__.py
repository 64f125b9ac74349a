"""The simulation: objects change, controllers make pods, and those meet admission, the scheduler and the kubelet."""
