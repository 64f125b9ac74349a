"""The fields of the kinds that are validated, as any release from 1.30 to 1.37 has them.

A line is a type and its fields. A field is a string unless a type follows its name: [T] is a list, {T} a map, and
`any` a part that Stowplan does not read. "+T" takes in T's fields. "..." allows further fields, as in a custom
resource that changes with its operator.
"""

from functools import cache

_COMMON = """
Object: apiVersion kind metadata:Meta
Meta: name generateName namespace selfLink uid resourceVersion generation:int creationTimestamp:time
  deletionTimestamp:time deletionGracePeriodSeconds:int labels:{string} annotations:{string} ownerReferences:[Owner]
  finalizers:[string] managedFields:any
Owner: apiVersion kind name uid controller:bool blockOwnerDeletion:bool
Other: +Object ...
Requirement: key operator values:[string]
LabelSelector: matchLabels:{string} matchExpressions:[Requirement]
NodeSelector: nodeSelectorTerms:[NodeTerm]
NodeTerm: matchExpressions:[Requirement] matchFields:[Requirement]
Toleration: key operator value effect tolerationSeconds:int
Named: name
Consumer: apiGroup resource name uid
"""

_PODS = """
Pod: +Object spec:PodSpec status:any
PodTemplate: metadata:Meta spec:PodSpec
PodSpec: containers:[Container] initContainers:[Container] ephemeralContainers:any volumes:[Volume] restartPolicy
  terminationGracePeriodSeconds:int activeDeadlineSeconds:int dnsPolicy nodeSelector:{string} serviceAccountName
  serviceAccount automountServiceAccountToken:bool nodeName hostNetwork:bool hostPID:bool hostIPC:bool hostUsers:bool
  shareProcessNamespace:bool securityContext:any imagePullSecrets:[Named] hostname subdomain affinity:Affinity
  schedulerName tolerations:[Toleration] hostAliases:any priorityClassName priority:int32 dnsConfig:any
  readinessGates:any runtimeClassName enableServiceLinks:bool preemptionPolicy overhead:{quantity}
  topologySpreadConstraints:[Spread] setHostnameAsFQDN:bool os:Named schedulingGates:[Named] resourceClaims:[PodClaim]
  resources:Resources hostnameOverride workloadRef:WorkloadRef schedulingGroup:SchedulingGroup evictionResponders:any
Container: name image command:[string] args:[string] workingDir ports:[Port] envFrom:any env:[Env] resources:Resources
  resizePolicy:any restartPolicy restartPolicyRules:[RestartRule] volumeMounts:any volumeDevices:any livenessProbe:any
  readinessProbe:any startupProbe:any lifecycle:any terminationMessagePath terminationMessagePolicy imagePullPolicy
  securityContext:any stdin:bool stdinOnce:bool tty:bool
Env: name value valueFrom:any
Port: name hostPort:int32 containerPort:int32 protocol hostIP
RestartRule: action exitCodes:ExitCodes
ExitCodes: operator values:[int32]
Resources: requests:{quantity} limits:{quantity} claims:[UsedClaim]
UsedClaim: name request
ClaimSource: resourceClaimName resourceClaimTemplateName
PodClaim: name +ClaimSource source:ClaimSource
WorkloadRef: name podGroup podGroupReplicaKey
SchedulingGroup: podGroupName
Volume: name persistentVolumeClaim:ClaimVolume ephemeral:EphemeralVolume hostPath:any emptyDir:any gcePersistentDisk:any
  awsElasticBlockStore:any gitRepo:any secret:any nfs:any iscsi:any glusterfs:any rbd:any flexVolume:any cinder:any
  cephfs:any flocker:any downwardAPI:any fc:any azureFile:any configMap:any vsphereVolume:any quobyte:any azureDisk:any
  photonPersistentDisk:any projected:any portworxVolume:any scaleIO:any storageos:any csi:any image:any
ClaimVolume: claimName readOnly:bool
EphemeralVolume: volumeClaimTemplate:PersistentVolumeClaim
PersistentVolumeClaim: +Object spec:VolumeClaimSpec status:any
VolumeClaimSpec: accessModes:[string] selector:LabelSelector resources:Resources volumeName storageClassName volumeMode
  dataSource:any dataSourceRef:any volumeAttributesClassName
Affinity: nodeAffinity:NodeAffinity podAffinity:PodAffinity podAntiAffinity:PodAffinity
NodeAffinity: requiredDuringSchedulingIgnoredDuringExecution:NodeSelector
  preferredDuringSchedulingIgnoredDuringExecution:[PreferredNodes]
PreferredNodes: weight:int32 preference:NodeTerm
PodAffinity: requiredDuringSchedulingIgnoredDuringExecution:[PodTerm]
  preferredDuringSchedulingIgnoredDuringExecution:[PreferredPods]
PreferredPods: weight:int32 podAffinityTerm:PodTerm
PodTerm: labelSelector:LabelSelector namespaces:[string] topologyKey namespaceSelector:LabelSelector
  matchLabelKeys:[string] mismatchLabelKeys:[string]
Spread: maxSkew:int32 topologyKey whenUnsatisfiable labelSelector:LabelSelector minDomains:int32 nodeAffinityPolicy
  nodeTaintsPolicy matchLabelKeys:[string]
"""

_WORKLOADS = """
Managed: selector:LabelSelector template:PodTemplate minReadySeconds:int32
Deployment: +Object spec:DeploymentSpec status:any
DeploymentSpec: +Managed replicas:int32 strategy:Strategy revisionHistoryLimit:int32 paused:bool
  progressDeadlineSeconds:int32
ReplicaSet: +Object spec:ReplicaSetSpec status:any
ReplicaSetSpec: +Managed replicas:int32
ReplicationController: +Object spec:ControllerSpec status:any
ControllerSpec: +ReplicaSetSpec selector:{string}
StatefulSet: +Object spec:StatefulSetSpec status:any
StatefulSetSpec: +Managed replicas:int32 volumeClaimTemplates:[PersistentVolumeClaim] serviceName podManagementPolicy
  updateStrategy:Strategy revisionHistoryLimit:int32 persistentVolumeClaimRetentionPolicy:any ordinals:Ordinals
Strategy: type rollingUpdate:RollingUpdate
RollingUpdate: maxSurge:raw maxUnavailable:raw partition:int32
Ordinals: start:int32
DaemonSet: +Object spec:DaemonSetSpec status:any
DaemonSetSpec: +Managed updateStrategy:Strategy revisionHistoryLimit:int32
Job: +Object spec:JobSpec status:any
JobSpec: parallelism:int32 completions:int32 activeDeadlineSeconds:int podFailurePolicy:any successPolicy:any
  backoffLimit:int32 backoffLimitPerIndex:int32 maxFailedIndexes:int32 selector:LabelSelector manualSelector:bool
  template:PodTemplate ttlSecondsAfterFinished:int32 completionMode suspend:bool podReplacementPolicy managedBy
  scheduling:any
JobTemplate: metadata:Meta spec:JobSpec
CronJob: +Object spec:CronJobSpec status:any
CronJobSpec: schedule timeZone startingDeadlineSeconds:int concurrencyPolicy suspend:bool jobTemplate:JobTemplate
  successfulJobsHistoryLimit:int32 failedJobsHistoryLimit:int32
"""

_DEVICES = """
ResourceClaim: +Object spec:ClaimSpec status:ClaimStatus
ResourceClaimTemplate: +Object spec:ClaimTemplate
ClaimTemplate: metadata:Meta spec:ClaimSpec
ClaimSpec: devices:DeviceClaim
DeviceClaim: requests:[Request] constraints:[Constraint] config:[ClaimConfig]
Request: name exactly:ExactRequest firstAvailable:[Alternative]
Wanted: deviceClassName selectors:[Selector] allocationMode count:int tolerations:[Toleration] capacity:WantedCapacity
  derivedAttributes:[DerivedAttribute]
ExactRequest: +Wanted adminAccess:bool
Alternative: name +Wanted
WantedCapacity: requests:{quantity}
DerivedAttribute: name expression
Selector: cel:Cel
Cel: expression
Constraint: requests:[string] matchAttribute distinctAttribute
Config: opaque:Opaque
Opaque: driver parameters:raw
ClaimConfig: requests:[string] +Config
ClaimStatus: allocation:Allocation reservedFor:[Consumer] devices:[DeviceStatus]
Allocation: devices:Allocated nodeSelector:NodeSelector allocationTimestamp:time
Allocated: results:[Result] config:[AllocatedConfig]
AllocatedConfig: source +ClaimConfig
Result: request driver pool device adminAccess:bool tolerations:[Toleration] bindingConditions:[string]
  bindingFailureConditions:[string] shareID consumedCapacity:{quantity} skipNodeOperations:[string]
DeviceStatus: driver pool device shareID conditions:[Condition] data:raw networkData:NetworkData
Condition: type status observedGeneration:int lastTransitionTime:time reason message
NetworkData: interfaceName ips:[string] hardwareAddress
DeviceClass: +Object spec:ClassSpec
ClassSpec: selectors:[Selector] config:[Config] extendedResourceName
DeviceTaintRule: +Object spec:TaintRule status:any
TaintRule: deviceSelector:TaintSelector taint:Taint
TaintSelector: driver pool device deviceClassName selectors:[Selector]
Taint: key value effect timeAdded:time
ResourceSlice: +Object spec:SliceSpec
Reach: nodeName nodeSelector:NodeSelector allNodes:bool
SliceSpec: driver pool:Pool +Reach devices:[Device] perDeviceNodeSelection:bool sharedCounters:[CounterSet]
  partitionTypeAttribute skipNodeOperations:[string]
Pool: name generation:int resourceSliceCount:int
Basic: attributes:{Attribute} capacity:{Capacity} consumesCounters:[Consumption] +Reach taints:[Taint] bindsToNode:bool
  bindingConditions:[string] bindingFailureConditions:[string] allowMultipleAllocations:bool
  nodeAllocatableResources:any nodeAllocatableResourceMappings:any
Device: name +Basic
Attribute: int:int bool:bool string version ints:[int] bools:[bool] strings:[string] versions:[string]
Capacity: value:quantity requestPolicy:Policy
Policy: default:quantity validValues:[quantity] validRange:Range
Range: min:quantity max:quantity step:quantity
CounterSet: name counters:{Counter}
Consumption: counterSet counters:{Counter} compatibilityGroups:[string]
Counter: value:quantity
"""

# Later lines replace earlier ones, and "+T" in T's own line is the earlier T.
_V1BETA1 = """
Request: name +ExactRequest firstAvailable:[Alternative]
Device: name basic:Basic
"""

_V1ALPHA3 = """
Basic: +Basic capacity:{quantity}
ClaimSpec: +ClaimSpec controller
ClaimStatus: +ClaimStatus deallocationRequested:bool
Allocation: +Allocation controller
ClassSpec: +ClassSpec suitableNodes:NodeSelector
"""

_V1ALPHA2 = """
ResourceClaim: +Object spec:ClaimSpec status:ClaimStatus
ResourceClaimTemplate: +Object spec:ClaimTemplate
ClaimTemplate: metadata:Meta spec:ClaimSpec
ClaimSpec: resourceClassName parametersRef:Reference allocationMode
Reference: apiGroup kind name
ClassReference: +Reference namespace
ClaimStatus: driverName allocation:Allocation reservedFor:[Consumer] deallocationRequested:bool
Allocation: resourceHandles:[Handle] availableOnNodes:NodeSelector shareable:bool
Handle: driverName data structuredData:Structured
Structured: vendorClassParameters:raw vendorClaimParameters:raw nodeName results:[Result]
Result: vendorRequestParameters:raw namedResources:Named
ResourceClass: +Object driverName parametersRef:ClassReference suitableNodes:NodeSelector structuredParameters:bool
ResourceClassParameters: +Object generatedFrom:ClassReference vendorParameters:[Vendor] filters:[Filter]
Vendor: driverName parameters:raw
Filter: driverName namedResources:Selector
Selector: selector
ResourceClaimParameters: +Object generatedFrom:Reference shareable:bool driverRequests:[DriverRequests]
DriverRequests: driverName vendorParameters:raw requests:[Request]
Request: vendorParameters:raw namedResources:Selector
ResourceSlice: +Object nodeName driverName namedResources:Instances
Instances: instances:[Instance]
Instance: name attributes:[Attribute]
Attribute: name quantity:quantity bool:bool int:int intSlice:Ints string stringSlice:Strings version
Ints: ints:[int]
Strings: strings:[string]
"""

_BY_DRA_VERSION = {
    "": _PODS + _WORKLOADS,
    "v1": _DEVICES,
    "v1beta2": _DEVICES,
    "v1beta1": _DEVICES + _V1BETA1,
    "v1alpha3": _DEVICES + _V1BETA1 + _V1ALPHA3,
    "v1alpha2": _V1ALPHA2,
}

Schema = dict[str, dict[str, str]]
OPEN = "..."


@cache
def schema(dra_version: str) -> Schema:
    """The types of a resource.k8s.io version, or of pods and workloads for ""."""
    types: Schema = {}
    for line in filter(None, (_COMMON + _BY_DRA_VERSION[dra_version]).replace("\n  ", " ").splitlines()):
        name, *words = line.split()
        fields: dict[str, str] = {}
        for word in words:
            field, _, kind = word.partition(":")
            fields |= types[word[1:]] if word[0] == "+" else {field: kind or "string"}
        types[name.rstrip(":")] = fields
    return types
