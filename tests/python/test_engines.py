"""What the adapters share, which needs no engine. tests/engines has the real ones."""

import logging
from importlib import metadata

import pytest

import gramask
from gramask.engines import vllm
from gramask.engines.constraints import BadRequestError, Compiler, Constraint, with_fallback
from gramask.engines.settings import Settings, read_settings

LOGGER = logging.getLogger("engine")
COMPILER = Compiler(gramask.Vocabulary.builtin(), Settings())


def allows(grammar, text):
    matcher = gramask.Matcher(grammar)
    return matcher.accept_text(text) == len(text) and matcher.is_complete


def test_one_variable_switches_it_on():
    assert read_settings({}) is None
    assert read_settings({"GRAMASK_BACKEND": "", "GRAMASK_CACHE_MIB": "bad"}) is None
    assert read_settings({"GRAMASK_BACKEND": "host"}) == Settings()
    assert read_settings({"GRAMASK_BACKEND": "device"}).on_device


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GRAMASK_BACKEND", "gpu"),
        ("GRAMASK_CLOSE_IN_BUDGET", "maybe"),
        ("GRAMASK_CACHE_MIB", "0"),
        ("GRAMASK_OPTIONS", "[]"),
        ("GRAMASK_OPTIONS", '{"any_ordre": true}'),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        read_settings({"GRAMASK_BACKEND": "host", name: value})


@pytest.mark.parametrize("version", ["0.35.2", "0.37.0", "0.360.0", "1.36.0", "dev"])
def test_another_vllm_is_refused(monkeypatch, version):
    vllm.register.cache_clear()
    monkeypatch.setenv("GRAMASK_BACKEND", "host")
    monkeypatch.setattr(metadata, "version", lambda _: version)
    with pytest.raises(RuntimeError, match=f"supports vLLM 0.36.x, and {version} is installed"):
        vllm.register()


@pytest.mark.parametrize(
    ("constraint", "good", "bad"),
    [
        (Constraint("json", '{"type": "integer", "regex": "a"}'), "12", "a"),
        (Constraint("json", '{"type": "array"}', compact=True), "[1,2]", "[1, 2]"),
        (Constraint("json_object"), '{"a": 1}', "[]"),
        (Constraint("regex", "a+"), "aa", "ab"),
        (Constraint("regex", ""), "", "a"),
        (Constraint("choice", '["a", "b|c"]'), "b|c", "b"),
        (Constraint("grammar", 'root ::= "a" root?'), "aa", "b"),
        (Constraint("grammar", 'start: "a" start?'), "aa", "b"),
        (
            Constraint(
                "structural_tag",
                '{"type": "structural_tag", "format": {"type": "const_string", "value": "a"}}',
            ),
            "a",
            "b",
        ),
    ],
)
def test_each_kind_compiles_once(constraint, good, bad):
    grammar = COMPILER.compile(constraint)
    assert allows(grammar, good)
    assert not allows(grammar, bad)
    assert COMPILER.compile(constraint) is grammar


def test_the_options_reach_the_compile():
    settings = read_settings({"GRAMASK_BACKEND": "host", "GRAMASK_OPTIONS": '{"open_objects": true}'})
    constraint = Constraint("json", '{"properties": {"a": {}}}')
    assert allows(Compiler(COMPILER.vocabulary, settings).compile(constraint), '{"b": 1}')
    assert not allows(COMPILER.compile(constraint), '{"b": 1}')


def test_steering_needs_the_setting_and_a_budget_that_fits():
    grammar = COMPILER.compile(Constraint("regex", "[0-9]{30,}"))
    steering = Compiler(COMPILER.vocabulary, Settings(close_in_budget=True))
    assert steering.start(grammar, None, 40)[1]["max_tokens"] == 40
    assert "max_tokens" not in steering.start(grammar, None, 2)[1]
    assert "max_tokens" not in COMPILER.start(grammar, None, 40)[1]


def serve(constraint, theirs):
    return with_fallback(lambda: COMPILER.compile(constraint), theirs, LOGGER, "one\nrequest")


def test_a_refusal_goes_to_the_engine_with_one_line_of_log(caplog):
    assert serve(Constraint("regex", r"(a+)\1"), lambda: "theirs") == "theirs"
    (line,) = caplog.text.splitlines()
    assert r"leaves request 'one\nrequest' to the engine" in line


def test_a_rule_with_a_budget_of_tokens_goes_to_the_engine():
    assert serve(Constraint("grammar", "start[max_tokens=9]: /.*/"), lambda: "theirs") == "theirs"


def test_what_neither_reads_has_both_reasons():
    with pytest.raises(BadRequestError, match=r"/properties/a.*division by zero"):
        serve(Constraint("json", '{"properties": {"a": {"type": "strng"}}}'), lambda: 1 / 0)


def test_a_schema_that_only_gramasks_rules_leave_empty_goes_to_the_engine():
    schema = '{"type": "string", "format": "uuid", "maxLength": 32}'
    assert serve(Constraint("json", schema), lambda: "theirs") == "theirs"
