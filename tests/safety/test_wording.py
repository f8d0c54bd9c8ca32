"""A text's wording may rule a phrase out only if the text lacks it."""

import random

from perfdb.safety.wording import Wording


def test_every_part_of_a_text_may_be_in_it():
    rng = random.Random(0)
    text = "".join(rng.choices("aB_ :1.9\n\rµÉ", k=2000))
    wording = Wording(text.encode())
    assert all(wording.may_hold(text[start : start + rng.randrange(12)]) for start in range(2000))


def test_a_phrase_that_no_line_has_is_ruled_out():
    wording = Wording("".join(f"step {step} Throughput: {step / 7}\n" for step in range(100)).encode())
    assert [wording.may_hold(phrase) for phrase in ("throughput: 5", "ghp_", "token")] == [True, False, False]
