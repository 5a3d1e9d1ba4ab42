# Nothing may connect to a pod here, except as below. Outgoing traffic is open: S3 and model hubs are anywhere.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: closed}
spec: {podSelector: {}, policyTypes: [Ingress]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: ray}
spec:
  podSelector: {matchLabels: {ray.io/is-ray-node: "yes"}}
  ingress:
    - from: [{podSelector: {matchLabels: {ray.io/is-ray-node: "yes"}}}]
    - from:
        - podSelector: {matchLabels: {app: submitter}}
        - namespaceSelector: {}
          podSelector: {matchLabels: {app.kubernetes.io/component: kuberay-operator}}
      ports: [{port: 8265}]
    - from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
      ports: [{port: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: mlflow}
spec:
  podSelector: {matchLabels: {app: mlflow}}
  ingress:
    - from: [{podSelector: {matchLabels: {ray.io/node-type: head}}}]
      ports: [{port: 5000}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: postgres}
spec:
  podSelector: {matchLabels: {app: postgres}}
  ingress:
    - from: [{podSelector: {matchLabels: {app: mlflow}}}, {podSelector: {matchLabels: {ray.io/node-type: head}}}]
      ports: [{port: 5432}]
