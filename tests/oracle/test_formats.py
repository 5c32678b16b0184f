"""Random walks through each format, judged by Python's jsonschema."""

import json

import jsonschema
import pytest
from driver import OK

CHECKER = jsonschema.Draft202012Validator.FORMAT_CHECKER
FORMATS = [
    *["date", "time", "date-time", "duration", "email", "idn-email", "hostname", "idn-hostname"],
    *["ipv4", "ipv6", "uri", "uri-reference", "iri", "iri-reference", "uuid", "uri-template"],
    *["json-pointer", "relative-json-pointer", "regex"],
]


def walked_texts(driver, schema):
    answer = driver.ask(schema, walks=200)
    assert answer.status == OK, answer.message
    assert [walk for walk in answer.walks if walk["fault"] or walk["valid"] is not True] == []
    texts = {json.loads(walk["text"]) for walk in answer.walks}
    assert len(texts) > 10
    return texts


@pytest.mark.filterwarnings("ignore::FutureWarning")  # re's, on sets such as [a||b]
@pytest.mark.parametrize("name", FORMATS)
def test_every_generated_text_has_its_format(driver, name):
    assert name in CHECKER.checkers, "jsonschema lacks the package that checks this format"
    texts = walked_texts(driver, {"type": "string", "format": name})
    assert [text for text in texts if not CHECKER.conforms(text, name)] == []


@pytest.mark.parametrize("name", ["date", "duration", "email", "hostname", "ipv6", "uri", "json-pointer"])
def test_no_text_generated_under_not_has_the_format(driver, name):
    texts = walked_texts(driver, {"type": "string", "pattern": "^[-:@/.P1Da]{1,6}$", "not": {"format": name}})
    assert [text for text in texts if CHECKER.conforms(text, name)] == []
