# For the Prometheus Operator, and a Grafana whose sidecar loads ConfigMaps labelled grafana_dashboard.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: unskew
resources: [monitors.yaml, alerts.yaml]
configMapGenerator:
  - name: unskew-dashboards
    options: {labels: {grafana_dashboard: "1"}, disableNameSuffixHash: true}
    files: [encoding.json, sweeps.json]
