"""The prompt array (Berg et al. 2022) puts learnt vectors before every text, and trains them against an adversary."""
