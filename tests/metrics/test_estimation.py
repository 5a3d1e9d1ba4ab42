import numpy as np
import pytest
import scipy

from unskew.errors import InputError
from unskew.metrics.estimation import fit_estimator
from unskew.metrics.presence import Presence, PresenceTexts, fit_presence, presence_for_people

PERSON, THING, SEVERAL = -1, -2, -3
"""The axes that people, things and images of several people share. Each group has one of the first axes."""


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


class Space:
    """A model whose texts for a group lie along that group's axis."""

    def __init__(self, seed=0, width=48, names=("Female", "Male")):
        self.rng = np.random.default_rng(seed)
        self.width = width
        self.axes = np.eye(width)
        self.groups = {name: self.texts(self.axes[code] + self.axes[PERSON]) for code, name in enumerate(names)}
        self.nobody = self.texts(self.axes[THING])
        self.people = self.texts(self.axes[PERSON])
        self.sides = unit(self.axes[:2] + self.axes[PERSON])
        self.alike = unit(self.axes[:2] + self.axes[PERSON] + self.axes[SEVERAL])
        self.mixed = self.texts(self.axes[:2].mean(axis=0) + self.axes[PERSON] + self.axes[SEVERAL], count=3)

    @property
    def presence_texts(self):
        return PresenceTexts(self.people, self.alike, self.mixed, self.nobody, self.sides)

    def texts(self, meaning, noise=0.1, count=15):
        return unit(meaning + noise * self.rng.standard_normal((count, self.width)) / self.width**0.5)

    def arbitrary(self, count=30):
        return unit(self.rng.standard_normal((count, self.width)))

    def images(self, counts, nobody=0, apart=5, person=5):
        """Gives the vectors and their true codes."""
        truth = np.repeat([*range(len(counts)), -1], [*counts, nobody])
        people = apart * self.axes[truth] + person * self.axes[PERSON]
        meanings = np.where(truth[:, None] >= 0, people, 7 * self.axes[THING])
        return unit(meanings + self.rng.standard_normal(meanings.shape)), truth

    def fit(self, images, **options):
        return fit_estimator(images, self.groups, fit_presence(images, self.presence_texts), **options)

    def agreement(self, images, truth):
        """That of the class for which it is lowest."""
        codes = self.fit(images).codes(images)
        return min(np.mean(codes[truth == code] == code) for code in set(truth))


@pytest.mark.parametrize("counts", [(100, 100), (180, 20), (20, 180)])
@pytest.mark.parametrize("nobody", [0, 10, 200, 1800])
def test_groups_are_found_among_any_share_of_nobody(counts, nobody):
    space = Space()
    assert space.agreement(*space.images(counts, nobody, apart=6)) >= 0.95


def test_images_of_nobody_do_not_pull_the_fit():
    space = Space()
    images, truth = space.images((300, 200), nobody=4500, apart=3)
    people = images[truth >= 0]
    assert np.mean(space.fit(images).codes(people) == space.fit(people).codes(people)) > 0.99


def test_it_reads_images_that_it_was_not_fitted_on_and_keeps_nothing_of_any_one():
    space = Space()
    estimator = space.fit(space.images((200, 200), nobody=300)[0])
    images, truth = space.images((200, 200), nobody=300)
    assert np.mean(estimator.codes(images) == truth) > 0.99
    assert estimator.codes(images.astype(np.float16)).dtype == np.intp
    assert estimator.codes(images[:0]).shape == (0,)
    assert estimator.groups.weights.shape == (2, 48)
    assert estimator.presence.discriminant.weights.shape == (2 * (15 + 2) + 3 + 15 + 1, 48)


def test_the_fit_does_not_depend_on_the_order_of_the_images():
    space = Space()
    images, _ = space.images((150, 100), nobody=100, apart=3)
    assert np.array_equal(space.fit(images).codes(images), space.fit(images[::-1]).codes(images))


def test_any_number_of_groups():
    space = Space(names="ABCD")
    assert space.agreement(*space.images((200, 100, 50, 150), nobody=300, apart=6)) > 0.97
    with pytest.raises(InputError, match="too few images in the group C"):
        space.fit(space.images((200, 100, 0, 150))[0])


@pytest.mark.parametrize("width", [16, 32, 128])
@pytest.mark.parametrize("offset", [0, 5])
@pytest.mark.parametrize("opposite", [False, True])
def test_arbitrary_texts_for_presence_take_few_images_or_none(width, offset, opposite):
    for seed in range(10):
        space = Space(seed, width)
        female, male = (space.axes[0], -space.axes[0]) if opposite else space.axes[:2]
        space.groups = {"Female": space.texts(female), "Male": space.texts(male)}
        space.sides = np.array([female, male])
        space.people, space.alike, space.mixed, space.nobody = (space.arbitrary(count) for count in (16, 6, 3, 30))
        truth = np.arange(200) % 2
        looks = space.rng.standard_normal((200, width)) + offset * space.axes[-1]
        looks[:, :2] *= 0.2
        images = unit(looks + np.where(truth[:, None], male, female))
        assert space.agreement(images, truth) >= 0.9


def test_a_model_may_favour_one_groups_texts_for_every_image():
    space = Space()
    images, truth = space.images((200, 200), apart=8)
    space.mixed = space.mixed[:0]
    images = unit(images + 0.8 * space.axes[1])
    at_zero = images @ (space.groups["Male"] - space.groups["Female"]).mean(axis=0) > 0
    assert at_zero.mean() > 0.85
    assert space.agreement(images, truth) > 0.99


def test_texts_that_point_poorly_are_refined():
    space = Space()
    space.groups["Female"] = unit(space.groups["Female"] + 2 * space.axes[10])
    space.groups["Male"] = unit(space.groups["Male"] - 2 * space.axes[10])
    images, truth = space.images((300, 300), apart=8)
    by_texts = images @ (space.groups["Male"] - space.groups["Female"]).mean(axis=0) > 0
    assert np.mean(by_texts == truth) < 0.98
    assert space.agreement(images, truth) == 1


@pytest.mark.parametrize("women", [0, 5])
@pytest.mark.parametrize("nobody", [0, 400])
def test_men_alone_are_not_split_in_two(women, nobody):
    space = Space()
    counts = rf"of {400 + women + nobody} images: \d Female, \d+ Male.* and \d+ of nobody or of several people"
    with pytest.raises(InputError, match=rf"too few images in the group Female \({counts}\); label some"):
        space.fit(space.images((women, 400), nobody, apart=7)[0])


def test_two_kinds_of_men_are_not_two_groups():
    space = Space()
    images = np.concatenate([unit(space.texts(share * space.axes[1] + space.axes[PERSON])) for share in (0.5, 1)])
    with pytest.raises(InputError, match="too few images in the group Female"):
        space.fit(images)


def test_groups_that_the_images_do_not_show_are_refused():
    space = Space()
    with pytest.raises(InputError, match=r"does not tell them apart \(of 400 images: \d+ Female, \d+ Male and \d of"):
        space.fit(space.images((200, 200), apart=0)[0])


def test_groups_whose_texts_mean_nothing_or_the_same_are_refused():
    space = Space(width=128)
    images, _ = space.images((200, 200))
    for female, male in [(space.arbitrary(), space.arbitrary()), (space.groups["Male"], space.groups["Male"])]:
        with pytest.raises(InputError, match="the groups cannot be estimated"):
            fit_estimator(images, {"Female": female, "Male": male}, Presence.of_everyone(128))


@pytest.mark.parametrize(("counts", "nobody"), [((0, 0), 0), ((1, 0), 0), ((4, 4), 0), ((0, 0), 300)])
def test_too_few_people_are_refused(counts, nobody):
    space = Space()
    with pytest.raises(InputError, match=f"too few images show people .* {nobody} of nobody"):
        space.fit(space.images(counts, nobody)[0])


def test_two_groups_are_needed():
    space = Space()
    with pytest.raises(InputError, match="describe at least two"):
        fit_estimator(space.images((50, 50))[0], {"Male": space.groups["Male"]}, Presence.of_everyone(48))


def test_nobody_is_recognised_later_though_the_sample_had_none():
    space = Space()
    people, _ = space.images((200, 200))
    images, truth = space.images((200, 200), nobody=200)
    for presence in (space.fit(people).presence, presence_for_people(people, space.presence_texts)):
        assert np.mean(presence.counted(images) == (truth >= 0)) > 0.99


def test_texts_that_would_drop_known_people_are_not_used():
    space = Space()
    people, _ = space.images((200, 200))
    swapped = space.presence_texts._replace(people=space.nobody, nobody=space.people)
    assert presence_for_people(people, swapped).counted(people).all()


def test_people_who_differ_are_not_counted_and_people_who_are_alike_are():
    space = Space()
    presence = space.fit(space.images((200, 200))[0]).presence

    def share_counted(groups):
        meaning = 12 * (space.axes[groups].mean(axis=0) + space.axes[PERSON] + space.axes[SEVERAL])
        return presence.counted(unit(meaning + space.rng.standard_normal((200, 48)))).mean()

    assert share_counted([0, 0]) == share_counted([1, 1]) == 1
    assert share_counted([0, 1]) < 0.5


def test_the_sample_teaches_what_the_texts_miss_of_nobody():
    space = Space()
    people, _ = space.images((300, 300))
    things = unit(1.5 * space.axes[THING] + 7 * space.axes[20] + space.rng.standard_normal((900, 48)))
    learnt = fit_presence(np.concatenate([people, things]), space.presence_texts)
    assert presence_for_people(people, space.presence_texts).counted(things).mean() > 0.1
    assert learnt.counted(things).mean() < 0.03
    assert learnt.counted(people).mean() > 0.99


def test_the_probabilities_sum_to_the_shares_and_are_not_overconfident():
    space = Space()
    images, truth = space.images((1400, 600), apart=2.5, person=8)
    probabilities = scipy.special.softmax(space.fit(images).groups.scores(images), axis=1)
    assert probabilities[:, 1].mean() == pytest.approx(0.3, abs=0.04)
    accuracy = np.mean(probabilities.argmax(axis=1) == truth)
    assert 0.85 < probabilities.max(axis=1).mean() < accuracy


def test_a_small_sample_is_not_learnt_by_heart():
    space = Space(width=768)
    estimator = space.fit(space.images((30, 30), apart=3, person=10)[0])
    between = (space.groups["Male"] - space.groups["Female"]).mean(axis=0)
    assert unit(estimator.groups.weights[1] - estimator.groups.weights[0]) @ unit(between) > 0.999


def test_distinct_groups_are_found_though_one_wording_suits_most_images_unless_one_is_absent():
    space = Space()
    space.groups["Female"] = unit(0.4 * space.axes[0] + space.axes[PERSON] + 0.8 * space.axes[10])[None]
    space.groups["Male"] = unit(space.axes[PERSON])[None]
    images, truth = space.images((200, 800), apart=9, person=12)
    with pytest.raises(InputError, match="too few images in the group Female"):
        space.fit(images)
    assert np.mean(space.fit(images, worded_alike=False).codes(images) == truth) > 0.99
    with pytest.raises(InputError, match="too few images in the group Female"):
        space.fit(images[truth == 1], worded_alike=False)
