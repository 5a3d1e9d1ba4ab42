apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: unskew
resources: [namespace.yaml, account.yaml, postgres.yaml, mlflow.yaml, cluster.yaml, network.yaml]
configMapGenerator:
  - name: unskew-settings
    options: {disableNameSuffixHash: true}   # rendered jobs name it
    literals:
      # Put your bucket in these three. Add its AWS_REGION, and for a store other than AWS, AWS_ENDPOINT_URL.
      - UNSKEW_HOME=s3://unskew/home
      - UNSKEW_DATA=s3://unskew/data
      - MLFLOW_ARTIFACTS_DESTINATION=s3://unskew/artifacts
      - MLFLOW_TRACKING_URI=http://mlflow:5000
      - UNSKEW_OPTUNA_URI=postgresql+psycopg://unskew@postgres/optuna
