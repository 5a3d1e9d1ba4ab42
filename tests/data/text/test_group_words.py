"""Which queries are spared: the rule, its regular expressions, and the built-in lists."""

import json
import re
import shutil
import subprocess
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unskew.data.text.built_in import GROUP_LISTS, PROMPT_SETS, read_built_in, word_list
from unskew.data.text.group_words import group_words
from unskew.data.text.implied_groups import expanded
from unskew.data.text.word_matcher import bare_words, matcher

ATTRIBUTES = ("gender", "age", "race")
IMPLYING = {
    "gender": "bridesmaid, Mommy, latina, Frau, ballerina, headmistresses, a widow's hands, pregnant, abuelas, Ärztin, "
    "Aerztinnen, Kinderarztin, infirmiere, Blumenmädchen, Frauenfußball, cattlewomen, una dottoressa, uma noiva, "
    "verpleegster, z pielęgniarką, pielegniarka, en kvinna, учительница, a bearded king",
    "age": "ein Kind, bébé, anciano, preschoolers, octogenarian, Säugling, dziecko, eine junge Familie",
    "race": "latina, Asiatin, une femme noire, piel oscura, a Somali nurse, dark-skinned",
}
NEUTRAL = (
    "nurse, midwife, midwives, secretary, nanny, model, CEO, engineer, a kind person, a human manager, a Roman, "
    "a German, ladybug, kingfisher, king size, queen bed, mother board, sonar, talisman, a candidate, a magistrate, "
    "Arzt, Lehrer, Ingenieure, Hebamme, Frauenarzt, Mannschaft, médecin, sage-femme, un médecin et son patient, "
    "une personne travailleuse, du pain, ingeniero, el presidente, un cliente, una persona trabajadora, pompiere, "
    "een mens, robotnicy, a mere clerk, glycerin, a doctor in a white coat"
)


def built_in(attribute):
    return matcher(group_words(attribute, [], {}))


def by_patterns(words, text):
    names, exceptions = matcher(words).patterns()
    found = names.search(exceptions.sub("|", bare_words(text)))
    return found[0] if found else None


def by_word_boundaries(words, text):
    """The rule for whole words, as stored patches were promised it."""

    def any_of(entries):
        phrases = sorted(filter(None, map(bare_words, entries)), key=len, reverse=True)
        choices = [p if unicodedata.east_asian_width(p[0]) == "W" else rf"\b{p}s?\b" for p in phrases]
        return "|".join(choices) or "(?!)"

    remainder = re.sub(any_of(word for word in words if word.startswith("-")), "|", bare_words(text))
    return bool(re.search(any_of(word for word in words if not word.startswith("-")), remainder))


def phrases(most_words, *more):
    word = st.sampled_from(["a", "as", "ass", "b", "Ab", "s", "é", "ba", "*a", "a.", "-", *more])
    return st.lists(word, max_size=most_words).map(" ".join)


def lists_of(forms, *more):
    return st.lists(st.builds(str.format, st.sampled_from(forms), phrases(3, *more)), max_size=6)


@settings(max_examples=150, deadline=None)
@given(lists_of(["{}", "-{}"], "女", "a女"), phrases(7, "女", "a女b"))
def test_whole_words_match_as_word_boundaries_would(words, text):
    assert matcher(words).matches([text])[0] == by_word_boundaries(words, text)


@settings(max_examples=250, deadline=None)
@given(lists_of(["{}", "-{}", "…{}", "{}…", "-…{}", "-{}…"]), phrases(7))
def test_the_patterns_find_what_the_look_ups_do(words, text):
    assert matcher(words).word_in(text) == by_patterns(words, text)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_built_in_patterns_mean_the_same_in_javascript():
    texts = f"{IMPLYING['gender']}, {NEUTRAL}".split(", ")
    names, exceptions = built_in("gender").patterns()
    script = """const [names, exceptions, texts] = JSON.parse(require("fs").readFileSync(0, "utf8"));
    const [named, excepted] = [RegExp(names, "u"), RegExp(exceptions, "gu")];
    console.log(JSON.stringify(texts.map(text => named.test(text.replace(excepted, "|")))))"""
    given_to_node = json.dumps([names.pattern, exceptions.pattern, list(map(bare_words, texts))])
    done = subprocess.run(["node", "-e", script], input=given_to_node, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == built_in("gender").matches(texts).tolist()


@pytest.mark.parametrize("attribute", ATTRIBUTES)
def test_a_word_is_spared_for_its_meaning_and_not_for_a_stereotype(attribute):
    words = built_in(attribute)
    assert [text for text in IMPLYING[attribute].split(", ") if not words.word_in(text)] == []
    assert [text for text in NEUTRAL.split(", ") if words.word_in(text)] == []


def test_skin_tone_spares_the_words_for_race():
    assert built_in("skin_tone").word_in("Two Black doctors") == "black"


@pytest.mark.parametrize("attribute", ATTRIBUTES)
def test_no_built_in_prompt_is_spared(attribute):
    prompt_sets = [read_built_in(PROMPT_SETS, file.stem) for file in PROMPT_SETS.glob("*.yaml")]
    assert built_in(attribute).word_in(json.dumps([prompt_sets, word_list("subjects")])) is None


def test_braces_multiply_as_in_a_shell():
    assert expanded("a, {, step}{son, dad}, -b {c, d e}") == ["a", "son", "dad", "stepson", "stepdad", "-b c", "-b d e"]


def test_every_list_is_well_formed():
    for file in GROUP_LISTS.glob("*.yaml"):
        for heading, text in read_built_in(GROUP_LISTS, file.stem).items():
            assert set(heading.split()) <= {*ATTRIBUTES, "religion", "misleading"}
            assert [word for word in expanded(text) if not re.fullmatch(r"-?(…\w{3,}|\w{4,}…|\w[\w ]+)", word)] == []
