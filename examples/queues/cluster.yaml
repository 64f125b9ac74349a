# Four nodes of 8 GPUs, of which Kueue hands out 24. Research owns 16 and waits for them; speech owns 8 and uses 16.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: h100-1, labels: {pool: h100}}
    status: &node
      allocatable: {cpu: "96", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}
      nodeInfo: {kubeletVersion: v1.34.3}
  - {apiVersion: v1, kind: Node, metadata: {name: h100-2, labels: {pool: h100}}, status: *node}
  - {apiVersion: v1, kind: Node, metadata: {name: h100-3, labels: {pool: h100}}, status: *node}
  - {apiVersion: v1, kind: Node, metadata: {name: h100-4, labels: {pool: h100}}, status: *node}

  - {apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata: {name: h100}
    spec: {nodeLabels: {pool: h100}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: research}
    spec:
      cohortName: company
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [nvidia.com/gpu]
          flavors: [{name: h100, resources: [{name: nvidia.com/gpu, nominalQuota: 16}]}]
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: speech}
    spec:
      cohortName: company
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [nvidia.com/gpu]
          flavors: [{name: h100, resources: [{name: nvidia.com/gpu, nominalQuota: 8}]}]
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: main, namespace: research}
    spec: {clusterQueue: research}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: main, namespace: speech}
    spec: {clusterQueue: speech}

  - apiVersion: batch/v1
    kind: Job
    metadata: {name: sweep, namespace: speech, labels: {kueue.x-k8s.io/queue-name: main}}
    spec:
      parallelism: 2
      template: &template
        spec: &pod
          restartPolicy: Never
          containers:
            - name: main
              image: example.com/train:1
              resources: {requests: {nvidia.com/gpu: "8"}, limits: {nvidia.com/gpu: "8"}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: Workload
    metadata:
      name: job-sweep
      namespace: speech
      creationTimestamp: "2026-01-05T08:00:00Z"
      ownerReferences: &sweep [{apiVersion: batch/v1, kind: Job, name: sweep, controller: true}]
    spec: {queueName: main, podSets: [{name: main, count: 2, template: *template}]}
    status:
      admission:
        clusterQueue: speech
        podSetAssignments: [{name: main, count: 2, flavors: {nvidia.com/gpu: h100}}]
      conditions:
        - {type: QuotaReserved, status: "True", lastTransitionTime: "2026-01-05T08:00:00Z"}
        - {type: Admitted, status: "True", lastTransitionTime: "2026-01-05T08:00:00Z"}
  - apiVersion: v1
    kind: Pod
    metadata: {name: sweep-0, namespace: speech, ownerReferences: *sweep}
    spec: {<<: *pod, nodeName: h100-1}
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata: {name: sweep-1, namespace: speech, ownerReferences: *sweep}
    spec: {<<: *pod, nodeName: h100-2}
    status: {phase: Running}

  - apiVersion: batch/v1
    kind: Job
    metadata: {name: train, namespace: research, labels: {kueue.x-k8s.io/queue-name: main}}
    spec: {suspend: true, parallelism: 2, template: *template}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: Workload
    metadata:
      name: job-train
      namespace: research
      creationTimestamp: "2026-01-05T09:00:00Z"
      ownerReferences: [{apiVersion: batch/v1, kind: Job, name: train, controller: true}]
    spec: {queueName: main, podSets: [{name: main, count: 2, template: *template}]}
    status:
      conditions: [{type: QuotaReserved, status: "False", reason: Pending}]
