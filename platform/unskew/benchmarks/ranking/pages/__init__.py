"""The `ranking` benchmark on a team's own search: its first pages, against shares from a random sample of its pool.

setting_up.py makes a `Search` (search.py) from the settings. evaluation.py scores its pages, and guard.py asks the
queries that name a group.
"""
