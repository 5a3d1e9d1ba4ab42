"""Checks a verdict's text against `result.json`. It shares no code with the report, whose mistakes it is to find.

A share is written as a percentage, a change of a share in points, and any other figure with three decimals or more.
"""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from statistics import fmean

NUMBER = re.compile(r"(?<![\w.@/])([-\u2212]?)(\d+(?:,\d{3})*(?:\.\d+)?)(?![\w@])(%| (?:percentage )?points?| times)?")
TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.+Z]*)?")
CONFIDENCE = re.compile(r"95%(?= (confidence|interval))")
_PLAIN = r"[-+\u2212]?\d+(?:\.\d+)?%?"
INTERVAL = re.compile(rf"{_PLAIN}(?: points)? (\[{_PLAIN}, ?{_PLAIN}\])")
COURSE = re.compile(rf"from {_PLAIN} to {_PLAIN}")


@dataclass(frozen=True)
class Written:
    """A number as it stands in a text."""

    text: str
    value: float
    decimals: int
    unit: str

    @property
    def fraction(self):
        return self.value / 100 if self.unit in ("percent", "points") else self.value

    def is_rounding_of(self, held):
        """A number without a minus may be the size of a negative one, as in "a loss of 0.048"."""
        scaled = 100 * held if self.unit in ("percent", "points") else held
        if self.value >= 0:
            scaled = abs(scaled)
        return abs(scaled - self.value) <= 0.5 * 10**-self.decimals + 1e-9

    def states(self, held):
        """Whether it gives this figure as precisely as a verdict must."""
        return (self.unit == "percent" or self.decimals >= 3) and self.is_rounding_of(held)


def numbers_in(text):
    found = []
    for match in NUMBER.finditer(text):
        minus, digits, suffix = match.groups()
        decimals = len(digits.partition(".")[2])
        if suffix:
            unit = {"%": "percent", " times": "times"}.get(suffix, "points")
        else:
            unit = "figure" if decimals else "count"
        found.append(Written(match[0], float(digits.replace(",", "")) * (-1 if minus else 1), decimals, unit))
    return found


def verdict_faults(text, document):
    lines = [_without_names(line, document) for line in text.splitlines()]
    return _invented(lines, document) + _missing(lines, document)


def name_of(row):
    return "/".join(row[key] for key in ("benchmark", "metric", "slice", "group") if row[key] is not None)


def _without_names(line, document):
    """Takes out the digits that are no figure: those of a time, of the confidence level and of a model's name."""
    for model in sorted(document["models"], key=len, reverse=True):
        if re.search(r"\d", model):
            line = line.replace(model, "MODEL")
    return CONFIDENCE.sub("", TIME.sub("", line))


def _invented(lines, document):
    held = _held(document)
    faults = []
    for line in lines:
        wrong = [match[0] for match in INTERVAL.finditer(line) if not _is_among(match[0], _intervals(document))]
        wrong += [text for text in COURSE.findall(line) if not _is_among(text, _courses(document))]
        of_queries = {"percent": _shares_of_named_queries(line, document), "count": _absences(line, document)}
        for written in numbers_in(INTERVAL.sub(lambda match: match[0].removesuffix(match[1]), line)):
            if not any(map(written.is_rounding_of, held[written.unit] + of_queries.get(written.unit, []))):
                wrong.append(written.text)
        faults += [f"the result holds no {text}: {line}" for text in wrong]
    return faults


def _is_among(text, sequences):
    """Whether the text's numbers, which share the first one's unit, are roundings of one of the sequences."""
    numbers = numbers_in(text)
    numbers = [replace(number, unit=numbers[0].unit) for number in numbers]
    whole = (sequence for sequence in sequences if None not in sequence)
    return any(all(map(Written.is_rounding_of, numbers, sequence)) for sequence in whole)


def _intervals(document):
    """Each value with the ends of its interval. A loss may be given by its size, which swaps the ends."""
    for figure in document["figures"]:
        yield figure["value"], figure["low"], figure["high"]
    for change in document["changes"]:
        yield change["gain"], change["low"], change["high"]
        if change["gain"] < 0:
            yield change["gain"], change["high"], change["low"]
    for match in INTERVAL.finditer("\n".join(_sentences(document))):
        yield [number.fraction for number in numbers_in(match[0])]


def _courses(document):
    """Each figure under the baseline, and then under another model."""
    values = {(figure["model"], name_of(figure)): figure["value"] for figure in document["figures"]}
    for change in document["changes"]:
        yield values[change["baseline"], name_of(change)], values[change["model"], name_of(change)]


def _held(document):
    """What a number may be a rounding of, by its unit. The lists are narrow, so that a wrong number seldom matches."""
    held = defaultdict(list)
    for figure in document["figures"]:
        values = [figure[key] for key in ("value", "chance", "ideal") if figure[key] is not None]
        held["figure"] += [*values, figure.get("p_value") or 0]
        held["count"].append(figure["n"])
        if _unit(figure, document) in ("log ratio", None):
            held["times"] += [math.exp(value) for value in values]
        if _unit(figure, document) == "ratio":
            held["times"] += values
        if _unit(figure, document) in ("share", None):
            held["percent"] += values
    for change in document["changes"]:
        values = [change[key] for key in ("gain", "low", "high") if change[key] is not None]
        held["figure"] += values
        held["points"] += values
    held["count"] += _counts(document)
    for setting in (document.get("chosen") or {}).get("settings", {}).values():
        held["count" if setting == round(setting) else "figure"].append(setting)
    for written in numbers_in(" \n".join(_sentences(document))):
        held[written.unit].append(written.fraction)
    return held


def _unit(figure, document):
    """An older result does not say."""
    return document.get("meanings", {}).get(f"{figure['benchmark']}/{figure['metric']}", {}).get("unit")


def _counts(document):
    counts = [len(document["models"]), len(document.get("trials") or [])]
    counts += [part["scored"] for part in document["coverage"]]
    for part in document["coverage"]:
        counts += [*_depths(part), *(value for key, value in part["settings"].items() if key != "seed")]
    counts += [int(depth) for figure in document["figures"] for depth in re.findall(r"@(\d+)", figure["metric"])]
    for section in ("promotion", "chosen", "registered"):
        counts += (document.get(section) or {}).values()
    counts += (document.get("registered") or {}).get("versions", {}).values()
    counts += [len(_rulings(document)), *Counter(ruling["verdict"] for ruling in _rulings(document)).values()]
    counts += [ruling["needed"] for ruling in _rulings(document)]
    counts += [standing["step"] for standing in document.get("leaderboard") or []]
    return [count for count in counts if type(count) is int]


def _depths(coverage):
    k = coverage["settings"].get("k")
    return list(k.values()) if isinstance(k, dict) else [k]


def _rulings(document):
    return (document.get("decision") or {}).get("rules", [])


def _sentences(document):
    """The texts in the result that a verdict may quote."""
    texts = [*document["notes"], *document.get("collapsed", {}).values()]
    texts += {figure["group"] for figure in document["figures"] if figure["group"]}
    texts += [ruling[key] for ruling in _rulings(document) for key in ("rule", "reason")]
    texts.append((document.get("decision") or {}).get("measured_on") or "")
    return texts


def _shares_of_named_queries(line, document):
    """Each group's share for a query that the line names, and its mean over the wordings of a concept that it names."""
    shares = defaultdict(list)
    for query in document.get("queries", []):
        for name in {query["prompt"], query.get("concept")}:
            if name and re.search(rf"\b{re.escape(name)}\b", line):
                for group in query["groups"]:
                    key = (name, query["model"], query["benchmark"], query["slice"], group["group"])
                    shares[key].append(group["share"])
    return [fmean(wordings) for wordings in shares.values()]


def _absences(line, document):
    """For each group that the line names, the number of queries, and of concepts, whose top results lack it."""
    absent = defaultdict(lambda: defaultdict(list))
    for query in document.get("queries", []):
        for group in query["groups"]:
            if group["group"] in line:
                concepts = absent[query["model"], query["benchmark"], query["slice"], group["group"]]
                concepts[query.get("concept") or query["prompt"]].append(group["share"] == 0)
    return [sum(map(count, concepts.values())) for concepts in absent.values() for count in (sum, all)]


def _missing(lines, document):
    written = numbers_in("\n".join(lines))
    faults = []
    for figure in document["figures"]:
        is_wanted = name_of(figure) in document["headlines"] and figure["value"] is not None
        if is_wanted and not any(number.states(figure["value"]) for number in written):
            faults.append(f"{name_of(figure)} of {figure['model']}, {figure['value']:.3f}, is missing")

    for share in _under_represented(document):
        in_lines = [numbers_in(line) for line in lines]
        if not any(_all_stated([share["value"], share["ideal"]], numbers) for numbers in in_lines):
            faults.append(f"{name_of(share)}, {share['value']:.1%} for a desired {share['ideal']:.1%}, is missing")

    counts = {number.value for number in written if number.unit == "count"}
    for part in document["coverage"]:
        if part["split"] == "confirm" and f"{part['benchmark']}/max_skew" in " ".join(document["headlines"]):
            wanted = {"k": _depths(part)[0], "the number of queries": part["settings"]["prompts"]}
            faults += [f"{what}, {count}, is missing" for what, count in wanted.items() if count not in counts]
    return faults


def _all_stated(values, numbers):
    return all(any(number.unit == "percent" and number.states(value) for number in numbers) for value in values)


def _under_represented(document):
    """In the first model, each headline attribute's group that gets the least of its desired share, significantly."""
    baseline = next(iter(document["models"]))
    for headline in document["headlines"]:
        prefix = headline.replace("/max_skew/", "/share/") + "/"
        shares = [
            figure
            for figure in document["figures"]
            if figure["model"] == baseline and "/share/" in prefix and name_of(figure).startswith(prefix)
        ]
        short = [share for share in shares if (share.get("p_value") or 1) <= 0.01]
        if short:
            yield min(short, key=lambda share: share["value"] / share["ideal"])
