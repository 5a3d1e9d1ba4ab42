# What every RayJob has, rendered ones too. It is not applied itself.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: job
  annotations: {config.kubernetes.io/local-config: "true"}
spec:
  # After a crash, each try has a new cluster, and goes on from the cache. KubeRay tries nothing again that has passed
  # its deadline, or whose head has not answered for five minutes.
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 120
  submitterPodTemplate:
    metadata: {labels: {app: submitter}}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: submitter
          image: unskew:0.1.0-cpu
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {cpu: "1", memory: 1Gi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
