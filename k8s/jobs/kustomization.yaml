# The ready jobs. List it last, since it copies the cluster as the components before it have left it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [job.yaml, runs.yaml]
configMapGenerator:
  - name: unskew-jobs
    namespace: unskew
    options: {disableNameSuffixHash: true}
    files: [files/nightly-sweep.yaml, files/fleet-audit.yaml, files/promotion.yaml]
patches:
  - target: {kind: RayCluster}
    patch: |
      - {op: add, path: /spec/headGroupSpec/template/spec/volumes/-, value: {name: job, configMap: {name: unskew-jobs}}}
      - {op: add, path: /spec/headGroupSpec/template/spec/containers/0/volumeMounts/-, value: {name: job, mountPath: /job}}
replacements:
  - source: {kind: RayCluster, fieldPath: spec}
    targets:
      - {select: {kind: RayJob}, fieldPaths: [spec.rayClusterSpec], options: {create: true}}
      - {select: {kind: RayCronJob}, fieldPaths: [spec.jobTemplate.rayClusterSpec], options: {create: true}}
  - source: {kind: RayJob, name: job, fieldPath: spec.submitterPodTemplate}
    targets:
      - {select: {kind: RayJob}, fieldPaths: [spec.submitterPodTemplate], options: {create: true}}
      - {select: {kind: RayCronJob}, fieldPaths: [spec.jobTemplate.submitterPodTemplate], options: {create: true}}
