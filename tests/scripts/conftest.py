import random

import pytest

WORDS = {
    "art": "paint canvas gallery",
    "food": "bread soup cheese",
    "sport": "goal match coach",
    "tech": "chip code cloud",
}


@pytest.fixture(scope="session")
def make_text():
    def make(rng, topics):
        words = [rng.choice(WORDS[topic].split()) for topic in topics for _ in range(2)]
        return " ".join(words + [f"w{rng.randrange(60)}" for _ in range(4)])

    return make


@pytest.fixture(scope="session")
def topics(make_text):
    rng, labels = random.Random(0), [*WORDS] * 30
    return [make_text(rng, [label]) for label in labels], labels
