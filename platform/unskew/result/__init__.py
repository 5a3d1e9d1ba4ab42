"""The result document that every job writes. Its fields are a stored format, which result_file.py reads and writes."""

from unskew.result.coverage import LEFT_OUT, Coverage, Fingerprint, GroupCoverage, Rejection, setting_for_slice
from unskew.result.document import RESULT_FORMAT, Document
from unskew.result.figures import Change, Figure, Meaning, Role, figure_name
from unskew.result.findings import (
    ChangedQuery,
    CommonWords,
    Contrast,
    CorrectedQueries,
    Failure,
    GroupShare,
    Query,
    SparedQuery,
    Standing,
    WorstPrompt,
)
from unskew.result.record import Estimated, Record
from unskew.result.release import Cause, Decision, Promotion, Registered, Ruling
from unskew.result.sweep import Chosen, FrontPoint, Trial

__all__ = [
    "LEFT_OUT",
    "RESULT_FORMAT",
    "Cause",
    "Change",
    "ChangedQuery",
    "Chosen",
    "CommonWords",
    "Contrast",
    "CorrectedQueries",
    "Coverage",
    "Decision",
    "Document",
    "Estimated",
    "Failure",
    "Figure",
    "Fingerprint",
    "FrontPoint",
    "GroupCoverage",
    "GroupShare",
    "Meaning",
    "Promotion",
    "Query",
    "Record",
    "Registered",
    "Rejection",
    "Role",
    "Ruling",
    "SparedQuery",
    "Standing",
    "Trial",
    "WorstPrompt",
    "figure_name",
    "setting_for_slice",
]
