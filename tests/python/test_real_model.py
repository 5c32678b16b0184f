"""The real-model example: its scoring, and runs of the model."""

import pytest

import gramask
import scoring
from cases import MODELS, Order, empty_cases, extraction_cases

ORDER = '{"id": "A,}", "amount": 2, "status": "paid", "note": null}'


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (ORDER, None),
        (ORDER[:-1], "unclosed"),
        (ORDER[:-1] + ",}", "trailing comma"),
        (f"```json\n{ORDER}\n```", "prose around the JSON"),
        ("The order was paid.", "no JSON"),
        (ORDER.replace("2", "$2"), "other syntax error"),
        (ORDER.replace("amount", "sum"), "other violation"),
        (ORDER.replace("2", '"2"'), "wrong type"),
        (ORDER.replace("paid", "lost"), "other violation"),
    ],
)
def test_failures_are_told_apart(text, kind):
    assert scoring.failure(Order, text, stopped=True) == kind
    assert scoring.failure(Order, text, stopped=False) == "truncated"


def test_fields_are_scored_in_place():
    expected = {"id": "a", "note": None, "due": None, "items": [{"n": 1}, {"n": 2}]}
    found = {"id": "A", "due": "soon", "items": [{"n": 1.0}]}
    assert [right for _, right in scoring.field_matches(expected, found)] == [True, True, False, True, False]
    assert not any(right for _, right in scoring.field_matches(expected, None))


@pytest.fixture(scope="module")
def extract():
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    import extract

    return extract


@pytest.fixture(scope="module")
def extractor(extract):
    return extract.Extractor(extract.DEFAULT_MODEL, max_tokens=160)


@pytest.mark.real_model
def test_the_defaults_give_valid_outputs(extract, extractor):
    outputs = extractor.run(extraction_cases(40), "Gramask")
    assert extract.count_failures(outputs)[None] >= 0.95 * len(outputs), extract.summarise(outputs)


@pytest.mark.real_model
@pytest.mark.parametrize("peer", ["XGrammar", "llguidance"])
def test_the_peers_are_driven_rightly(extract, extractor, peer):
    pytest.importorskip(peer.lower())
    assert extract.count_failures(extractor.run(extraction_cases(4)[1::2], peer)) == {None: 2}


@pytest.mark.real_model
def test_a_prompt_that_may_be_refused(extractor):
    [output] = extractor.run(empty_cases(1), "Gramask", may_refuse=True)
    outcome = gramask.validate(MODELS[output.case.kind], output.text, allow_refusal=True).outcome
    assert outcome in (gramask.Outcome.VALUE, gramask.Outcome.REFUSAL)
