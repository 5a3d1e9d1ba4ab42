apiVersion: ray.io/v1
kind: RayCronJob
metadata: {name: nightly-sweep, namespace: unskew}
spec:
  schedule: 0 2 * * *
  timeZone: UTC
  jobTemplate:
    entrypoint: unskew run /job/nightly-sweep.yaml --series nightly-sweep
    activeDeadlineSeconds: 43200
    backoffLimit: 2
    shutdownAfterJobFinishes: true
    ttlSecondsAfterFinished: 120
---
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: fleet-audit, namespace: unskew}
spec:
  suspend: true   # until you set it to false
  entrypoint: unskew run /job/fleet-audit.yaml
  activeDeadlineSeconds: 43200
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 120
---
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: promotion, namespace: unskew}
spec:
  suspend: true   # until you set it to false
  entrypoint: unskew run /job/promotion.yaml --retries 2
  activeDeadlineSeconds: 14400
  backoffLimit: 0   # KubeRay would repeat a refusal like a crash, so the entry point makes the tries
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 120
