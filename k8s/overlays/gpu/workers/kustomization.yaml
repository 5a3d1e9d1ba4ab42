apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: RayCluster}
    patch: |
      - {op: replace, path: /spec/headGroupSpec/template/spec/containers/0/env/0/value, value: "workers=4,cpus=4,gpus=1"}
      - {op: replace, path: /spec/workerGroupSpecs/0/maxReplicas, value: 4}
      - {op: replace, path: /spec/workerGroupSpecs/0/template/spec/containers/0/image, value: "unskew:0.1.0-cuda"}
      - {op: add, path: /spec/workerGroupSpecs/0/template/spec/containers/0/resources/requests/nvidia.com~1gpu, value: "1"}
      - {op: add, path: /spec/workerGroupSpecs/0/template/spec/containers/0/resources/limits/nvidia.com~1gpu, value: "1"}
      - {op: add, path: /spec/workerGroupSpecs/0/template/spec/tolerations, value: [{key: nvidia.com/gpu, operator: Exists}]}
