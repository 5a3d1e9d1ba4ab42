"""Fine-tuning one part of a model on chosen image-caption pairs, as in Freeze and Reveal (Kavuri et al. 2025).

The methods `cda`, `daudos` and `task_vector` are built on it.
"""
