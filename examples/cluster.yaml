# A made-up cluster: three nodes with four GPUs and two NICs each. One GPU is in use on gpu-1.
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels: {kubernetes.io/hostname: gpu-1, topology.kubernetes.io/zone: a, pool: h100}
status:
  allocatable: {cpu: "64", memory: 512Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: gpu-1-gpus}
spec:
  driver: gpu.nvidia.com
  nodeName: gpu-1
  pool: {name: gpu-1, generation: 1, resourceSliceCount: 1}
  devices:
  - name: gpu-0
    attributes: &first {productName: {string: NVIDIA H100}, resource.kubernetes.io/pcieRoot: {string: "pci0000:00"}}
  - {name: gpu-1, attributes: *first}
  - name: gpu-2
    attributes: &second {productName: {string: NVIDIA H100}, resource.kubernetes.io/pcieRoot: {string: "pci0000:80"}}
  - {name: gpu-3, attributes: *second}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: gpu-1-nics}
spec:
  driver: dra.net
  nodeName: gpu-1
  pool: {name: gpu-1, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: nic-0, attributes: {resource.kubernetes.io/pcieRoot: {string: "pci0000:00"}}}
  - {name: nic-1, attributes: {resource.kubernetes.io/pcieRoot: {string: "pci0000:80"}}}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-2
  labels: {kubernetes.io/hostname: gpu-2, topology.kubernetes.io/zone: a, pool: h100}
status:
  allocatable: {cpu: "64", memory: 512Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: gpu-2-gpus}
spec:
  driver: gpu.nvidia.com
  nodeName: gpu-2
  pool: {name: gpu-2, generation: 1, resourceSliceCount: 1}
  devices:
  - name: gpu-0
    attributes: &first {productName: {string: NVIDIA H100}, resource.kubernetes.io/pcieRoot: {string: "pci0000:00"}}
  - {name: gpu-1, attributes: *first}
  - name: gpu-2
    attributes: &second {productName: {string: NVIDIA H100}, resource.kubernetes.io/pcieRoot: {string: "pci0000:80"}}
  - {name: gpu-3, attributes: *second}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: gpu-2-nics}
spec:
  driver: dra.net
  nodeName: gpu-2
  pool: {name: gpu-2, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: nic-0, attributes: {resource.kubernetes.io/pcieRoot: {string: "pci0000:00"}}}
  - {name: nic-1, attributes: {resource.kubernetes.io/pcieRoot: {string: "pci0000:80"}}}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-3
  labels: {kubernetes.io/hostname: gpu-3, topology.kubernetes.io/zone: b, pool: h100}
status:
  allocatable: {cpu: "64", memory: 512Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: gpu-3-gpus}
spec:
  driver: gpu.nvidia.com
  nodeName: gpu-3
  pool: {name: gpu-3, generation: 1, resourceSliceCount: 1}
  devices:
  - name: gpu-0
    attributes: &first {productName: {string: NVIDIA H100}, resource.kubernetes.io/pcieRoot: {string: "pci0000:00"}}
  - {name: gpu-1, attributes: *first}
  - name: gpu-2
    attributes: &second {productName: {string: NVIDIA H100}, resource.kubernetes.io/pcieRoot: {string: "pci0000:80"}}
  - {name: gpu-3, attributes: *second}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: gpu-3-nics}
spec:
  driver: dra.net
  nodeName: gpu-3
  pool: {name: gpu-3, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: nic-0, attributes: {resource.kubernetes.io/pcieRoot: {string: "pci0000:00"}}}
  - {name: nic-1, attributes: {resource.kubernetes.io/pcieRoot: {string: "pci0000:40"}}}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.nvidia.com}
spec:
  selectors: [{cel: {expression: 'device.driver == "gpu.nvidia.com"'}}]
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: dra.net}
spec:
  selectors: [{cel: {expression: 'device.driver == "dra.net"'}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: notebook-gpu, namespace: default}
spec:
  devices:
    requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com}}]
status:
  allocation:
    devices:
      results: [{request: gpu, driver: gpu.nvidia.com, pool: gpu-1, device: gpu-0}]
    nodeSelector:
      nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [gpu-1]}]}]
  reservedFor: [{resource: pods, name: notebook-0, uid: 6f1c0b1e-0000-4000-8000-000000000001}]
---
apiVersion: v1
kind: Pod
metadata:
  name: notebook-0
  namespace: default
  uid: 6f1c0b1e-0000-4000-8000-000000000001
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: notebook, controller: true}]
spec:
  nodeName: gpu-1
  resourceClaims: [{name: gpu, resourceClaimName: notebook-gpu}]
  containers:
  - {name: main, image: example.com/notebook:1, resources: {requests: {cpu: "8", memory: 32Gi}}}
status: {phase: Running}
