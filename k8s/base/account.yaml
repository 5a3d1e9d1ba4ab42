# Ray's pods and MLflow run as this account, so bind your cloud identity for the bucket to it.
# Without it, KubeRay would give the head of each job a new account, which no identity could know of.
apiVersion: v1
kind: ServiceAccount
metadata: {name: unskew}
