apiVersion: v1
kind: Service
metadata: {name: mlflow}
spec:
  selector: {app: mlflow}
  ports: [{name: http, port: 5000}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mlflow}
spec:
  selector: {matchLabels: {app: mlflow}}
  template:
    metadata: {labels: {app: mlflow}}
    spec:
      serviceAccountName: unskew
      automountServiceAccountToken: false
      enableServiceLinks: false   # the Service would set MLFLOW_PORT, which the server reads as its own option
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: mlflow
          image: unskew:0.1.0-cpu
          command: [mlflow, server]
          args:
            - --host=0.0.0.0
            - --port=5000
            - --workers=2
            - --backend-store-uri=postgresql+psycopg://unskew@postgres/mlflow
            # Any other Host header is answered with 403. The last is for kubectl port-forward.
            - --allowed-hosts=mlflow:5000,mlflow.unskew.svc.cluster.local:5000,localhost:5000
          env: [{name: MLFLOW_SERVER_ENABLE_JOB_EXECUTION, value: "false"}]
          envFrom:
            - configMapRef: {name: unskew-settings}
            - secretRef: {name: unskew-database}
            - secretRef: {name: unskew-storage, optional: true}
          ports: [{containerPort: 5000}]
          readinessProbe: {httpGet: {path: /health, port: 5000}}
          resources: {requests: {cpu: 500m, memory: 2Gi}, limits: {cpu: "2", memory: 3Gi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
