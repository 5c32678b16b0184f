"""The real-model example: its scoring, and a short run where the model can be had."""

import pytest

import gramask
import scoring
from cases import ORDER_SCHEMA, SCHEMAS, empty_cases, extraction_cases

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
        (ORDER.replace("note", "remark"), "invented field"),
        (ORDER.replace("2", '"2"'), "wrong type"),
        (ORDER.replace("paid", "lost"), "other violation"),
    ],
)
def test_failures_are_told_apart(text, kind):
    assert scoring.failure(ORDER_SCHEMA, text, stopped=True) == kind
    assert scoring.failure(ORDER_SCHEMA, text, stopped=False) == "truncated"


def test_a_missing_field_is_not_a_null():
    expected = {"id": "a", "note": None, "items": [{"n": 1}, {"n": 2}]}
    assert list(scoring.field_matches(expected, {"id": "A", "items": [{"n": 1.0}]})) == [
        True,
        False,
        True,
        False,
    ]


def test_a_short_run():
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    import extract

    try:
        extractor = extract.Extractor(extract.DEFAULT_MODEL, max_tokens=80)
    except OSError as error:
        pytest.skip(f"the model can't be had: {error}")
    run = extractor.run(extraction_cases(2), "schema")
    assert extract.summarise(run)["valid"] == "2 of 2"
    assert all(0 < output.forced_steps < output.steps for output in run.outputs)
    [output] = extractor.run(empty_cases(1), "schema", may_refuse=True).outputs
    outcome = gramask.validate(SCHEMAS[output.case.kind], output.text, allow_refusal=True).outcome
    assert outcome in (gramask.Outcome.VALUE, gramask.Outcome.REFUSAL)
