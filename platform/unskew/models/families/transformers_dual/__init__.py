"""CLIP, SigLIP and SigLIP 2 through transformers."""
