"""From the cells of a user's column to groups. column.py takes the steps in turn, and the other files hold one each."""
