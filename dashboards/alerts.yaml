# The metric is the KubeRay operator's, so Prometheus must scrape that. It outlives the job's cluster.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: unskew
  labels: {release: prometheus}   # whatever your Prometheus selects rules by
spec:
  groups:
    - name: unskew
      rules:
        - alert: UnskewJobFailed
          # A scrape that does not honour labels renames the job's namespace.
          expr: >-
            kuberay_job_deployment_status{deployment_status="Failed", namespace="unskew"}
            or kuberay_job_deployment_status{deployment_status="Failed", exported_namespace="unskew"}
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.name }} did not pass its rules, or could not be finished"
            description: >-
              `kubectl -n unskew logs job/{{ $labels.name }}` ends with the verdict or the error.
              The alert lasts until the RayJob is deleted.
