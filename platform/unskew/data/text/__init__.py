"""Prompts, word lists, and the rules that read and rewrite English text."""
