"""Each process that a test starts runs this. Imports make no garbage, and a fifth of their time is spent looking."""

import gc

gc.set_threshold(200_000)
