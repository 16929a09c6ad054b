import pytest

from nidor.data.importer.air_log import Smell
from nidor.signal.scoring import score

TEA = Smell("tea", 1000, 1200)


@pytest.mark.parametrize(
    ("label", "start_s", "result", "invented"),
    [
        ("tea", 1002, "right", 0),
        ("tea", 970, "right", 0),  # A false start, but the smell fills most of the exposure.
        ("coffee", 1002, "misnamed", 0),
        ("unknown", 1002, "withheld", 0),
        ("air", 1002, "missed", 0),
        ("tea", 930, "missed", 1),  # A false start that swallows the smell.
        ("tea", 1195, "missed", 0),  # The recovery, taken for an onset.
        ("tea", 1300, "missed", 1),
        ("unknown", 1300, "missed", 0),
    ],
)
def test_a_verdict_counts_for_the_smell_that_it_is_about(label, start_s, result, invented):
    scored = score([Smell(label, start_s, start_s + 90)], [TEA], 1800, clean=["air"])
    assert [smell.result for smell in scored.smells] == [result]
    assert (scored.found, scored.invented_per_hour) == (result != "missed", 2 * invented)


def test_a_long_verdict_of_a_steady_model_is_about_every_smell_in_it():
    smells = [TEA, Smell("coffee", 2000, 2200)]
    scored = score([Smell("tea", 0, 3600)], smells, 3600, exposure_s=30)
    assert (scored.right, scored.misnamed, scored.missed) == (1, 1, 0)
    assert score([Smell("unknown", 0, 3600)], smells, 3600, exposure_s=30).missed == 2
