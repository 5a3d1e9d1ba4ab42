"""A team's image vectors, read where they lie and a block at a time. `opening.open_index` is the way in."""
