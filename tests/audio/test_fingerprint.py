import numpy as np

from soundscape_gen.audio.fingerprint import BITS, near_pairs


def test_near_fingerprints_are_found_among_thousands():
    draw = np.random.default_rng(0)
    bits = draw.random((3000, BITS)) < 0.5
    bits[2950:] = bits[:50] ^ (draw.random((50, BITS)) < 0.12)
    pairs = near_pairs([np.packbits(row).tobytes() for row in bits])
    assert sorted(pairs) == [(number, 2950 + number) for number in range(50)]


def test_a_crowd_of_equal_fingerprints_gives_a_few_pairs_for_each():
    pairs = near_pairs([bytes(BITS // 8)] * 500)
    assert len(pairs) <= 4 * 500
    assert {(number, number + 1) for number in range(499)} <= set(pairs)
    assert near_pairs([]) == []
