"""The images of people that a closed-form method learns from, with labels that are given or estimated."""
