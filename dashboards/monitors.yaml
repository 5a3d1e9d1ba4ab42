# A job's own metrics come from the head, where its driver runs. The workers add Ray's.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: unskew-ray
  labels: {release: prometheus}   # whatever your Prometheus selects monitors by
spec:
  selector: {matchLabels: {ray.io/is-ray-node: "yes"}}
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      authorization: {credentials: {name: unskew-ray, key: auth_token}}   # Ray asks for its token here too
      relabelings: [{sourceLabels: [__meta_kubernetes_pod_label_ray_io_cluster], targetLabel: ray_io_cluster}]
