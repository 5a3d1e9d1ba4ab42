"""Sending a job to a Ray cluster, directly or as Kubernetes manifests."""
