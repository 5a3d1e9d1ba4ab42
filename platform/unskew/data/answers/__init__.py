"""The table of labels, which `unskew label` writes and `--labels` reads.

It has the column `file` with an image's id, a column for each attribute, and `sample`, which holds the seed on the rows
of the random sample.
"""

from unskew.data.answers.reading import CANNOT_TELL, NOBODY, SEVERAL, Answers, read_answers
from unskew.data.answers.writing import Request, Sheet, write_requests

__all__ = ["CANNOT_TELL", "NOBODY", "SEVERAL", "Answers", "Request", "Sheet", "read_answers", "write_requests"]
