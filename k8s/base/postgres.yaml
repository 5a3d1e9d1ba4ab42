apiVersion: v1
kind: ConfigMap
metadata: {name: postgres-init}
data:
  # MLflow and Optuna each keep a table named alembic_version, so they cannot share a database.
  optuna.sql: CREATE DATABASE optuna;
---
apiVersion: v1
kind: Service
metadata: {name: postgres}
spec:
  clusterIP: None
  selector: {app: postgres}
  ports: [{name: postgres, port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres}
spec:
  serviceName: postgres
  selector: {matchLabels: {app: postgres}}
  template:
    metadata: {labels: {app: postgres}}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: postgres:18
          env:
            - {name: POSTGRES_USER, value: unskew}
            - {name: POSTGRES_DB, value: mlflow}
            - {name: POSTGRES_PASSWORD, valueFrom: {secretKeyRef: {name: unskew-database, key: PGPASSWORD}}}
          ports: [{containerPort: 5432}]
          readinessProbe: {exec: {command: [pg_isready, --host=127.0.0.1, --username=unskew, --dbname=mlflow]}}
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {cpu: "1", memory: 1Gi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql}
            - {name: init, mountPath: /docker-entrypoint-initdb.d}
      volumes: [{name: init, configMap: {name: postgres-init}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
