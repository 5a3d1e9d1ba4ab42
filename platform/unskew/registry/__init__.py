"""All use of MLflow: runs, and registered models."""

import os

# MLflow reads this on import, and would otherwise report usage to its makers.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
