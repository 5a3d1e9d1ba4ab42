# A standing cluster, for `unskew run --address`. Each RayJob, rendered ones too, gets a cluster of its own like it.
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: unskew}
spec:
  rayVersion: 2.61.0
  authOptions: {mode: token, secretName: unskew-ray}
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 300
    resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {cpu: 500m, memory: 1Gi}}
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  headGroupSpec:
    rayStartParams: {num-cpus: "0"}   # it runs the driver, and no other work
    template:
      # KubeRay does not retry a job whose head is away for five minutes, so no autoscaler may move it.
      metadata: {annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false", karpenter.sh/do-not-disrupt: "true"}}
      spec:
        serviceAccountName: unskew
        securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
        enableServiceLinks: false
        containers:
          - name: ray
            image: unskew:0.1.0-cpu
            env:
              # Keep it equal to maxReplicas and the workers' limits.
              - {name: UNSKEW_AUTOSCALE, value: "workers=8,cpus=4,gpus=0"}
            envFrom:
              - configMapRef: {name: unskew-settings}
              - secretRef: {name: unskew-database}
              - secretRef: {name: unskew-storage, optional: true}
              - secretRef: {name: unskew-tokens, optional: true}
            ports:
              - {name: gcs, containerPort: 6379}
              - {name: dashboard, containerPort: 8265}
              - {name: metrics, containerPort: 8080}
            resources: {requests: {cpu: "2", memory: 12Gi}, limits: {cpu: "2", memory: 12Gi}}
            securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
            volumeMounts: [{name: cache, mountPath: /home/unskew/.cache}]
        volumes: [{name: cache, emptyDir: {}}]
  workerGroupSpecs:
    - groupName: workers
      replicas: 0
      minReplicas: 0
      maxReplicas: 8
      rayStartParams: {}
      template:
        spec:
          serviceAccountName: unskew
          automountServiceAccountToken: false   # it has the autoscaler's rights; a cloud identity brings its own token
          securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
          enableServiceLinks: false
          containers:
            - name: ray
              image: unskew:0.1.0-cpu
              env: []
              envFrom:
                - configMapRef: {name: unskew-settings}
                - secretRef: {name: unskew-storage, optional: true}
                - secretRef: {name: unskew-tokens, optional: true}
              ports: [{name: metrics, containerPort: 8080}]
              resources: {requests: {cpu: "4", memory: 16Gi}, limits: {cpu: "4", memory: 16Gi}}
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              volumeMounts: [{name: cache, mountPath: /home/unskew/.cache}]
          volumes: [{name: cache, emptyDir: {}}]
