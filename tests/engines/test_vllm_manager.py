"""vLLM's own manager and requests, with no model running: what a server reaches only by chance."""

import itertools
import json
import random
import shutil
import subprocess
import sys
from importlib import resources

import numpy as np
import pytest
from vllm import EngineArgs, SamplingParams
from vllm.sampling_params import StructuredOutputsParams
from vllm.tokenizers.mistral import MistralTokenizer
from vllm.v1.core.sched.output import NewRequestData, SchedulerOutput
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager

from checks import PET, REFUSED
from gramask.engines.constraints import BadRequestError, Compiler
from gramask.engines.tokenizers import vocabulary_of
from gramask.engines.vllm.manager import Manager
from gramask.engines.vllm.placement import Placement
from gramask.engines.vllm.sequence import Sequence
from vllm_server import DRAFTS

END_OF_TEXT, START_OF_TURN, STOP, THINK, END_OF_THOUGHT = range(5)
STOPS = {END_OF_TEXT, STOP}
STRIDE = 1 + DRAFTS["num_speculative_tokens"]


def make_manager(model, parser=""):
    arguments = EngineArgs(
        str(model),
        max_num_seqs=8,
        speculative_config=dict(DRAFTS),
        reasoning_parser=parser,
        enforce_eager=True,
    )
    return Manager(arguments.create_engine_config())


@pytest.fixture(scope="module")
def manager(model):
    return make_manager(model)


def admit(manager, name, prompt=(START_OF_TURN,), **constraint):
    params = SamplingParams(structured_outputs=StructuredOutputsParams(**constraint))
    params.update_from_generation_config({"eos_token_id": [END_OF_TEXT]}, STOP)
    request = Request(name, list(prompt), params, None)
    manager.grammar_init(request)
    request.structured_output_request._grammar.result()
    assert request.structured_output_request.is_grammar_ready
    return request


def allowed(row):
    return np.flatnonzero(np.unpackbits(row.view(np.uint8), bitorder="little")).tolist()


def test_one_call_fills_what_vllms_own_loop_would(manager):
    constraints = [{"json": PET}, {"regex": REFUSED}, {"choice": ["a", "bc"]}, {"regex": "[0-9]{1,4}"}]
    requests = {str(index): admit(manager, str(index), **each) for index, each in enumerate(constraints)}
    assert [type(each.structured_output_request.grammar) is Sequence for each in requests.values()].count(
        True
    ) == 3
    rng = random.Random(0)
    for _ in range(30):
        names, drafts = rng.sample([*requests], rng.randint(1, len(requests))), {}
        for _ in range(rng.randrange(STRIDE)):
            masks = manager.grammar_bitmask(requests, names, drafts)
            for index, name in enumerate(names):
                draft = drafts.setdefault(name, [])
                good = rng.choice(allowed(masks[index * STRIDE + len(draft)]))
                draft.append(-1 if -1 in draft else rng.choice([good, good, good, STOP, 1000, -1]))
        ours = manager.grammar_bitmask(requests, names, drafts).copy()
        theirs = StructuredOutputManager.grammar_bitmask(manager, requests, names, drafts)
        for index, name in enumerate(names):
            live = itertools.takewhile(lambda token: token not in STOPS, drafts.get(name, ()))
            rows = slice(index * STRIDE, index * STRIDE + 1 + len([*live]))
            assert np.array_equal(ours[rows], theirs[rows])
            token = rng.choice(allowed(ours[rows][0]))
            assert manager.accept_tokens(requests[name], [token])
            if token in STOPS:
                requests[name].structured_output_request.grammar.reset()


def test_every_stop_waits_for_the_end_and_no_special_token_is_text(manager):
    requests = {"a": admit(manager, "a", json={"type": "string"})}
    quote = manager.tokenizer.encode('"')
    assert manager.accept_tokens(requests["a"], quote)
    assert not {END_OF_TEXT, START_OF_TURN, STOP} & set(
        allowed(manager.grammar_bitmask(requests, ["a"], {})[0])
    )
    assert not manager.accept_tokens(requests["a"], [*quote, 1000])
    assert manager.accept_tokens(requests["a"], quote)
    assert STOPS.issubset(allowed(manager.grammar_bitmask(requests, ["a"], {})[0]))
    assert manager.accept_tokens(requests["a"], [STOP, 1000])


@pytest.mark.parametrize("parser", ["qwen3", "deepseek_r1", "olmo3"])
@pytest.mark.parametrize("constraint", [{"regex": "7"}, {"json": {"const": 7}}])
def test_reasoning_may_end_inside_a_draft(model, parser, constraint):
    manager = make_manager(model, parser)
    end = (
        [END_OF_THOUGHT]
        if parser != "olmo3"
        else manager.tokenizer.convert_tokens_to_ids(["</", "think", ">"])
    )
    requests = {
        "a": admit(manager, "a", prompt=[THINK], **constraint),
        "b": admit(manager, "b", prompt=end, regex="7"),
    }
    assert requests["a"].structured_output_request.grammar.is_gated == (
        parser == "olmo3" or "regex" in constraint
    )
    for token in [1000, *end[:-1]]:
        requests["a"].append_output_token_ids(token)
        assert manager.accept_tokens(requests["a"], [token])
    (seven,) = manager.tokenizer.encode("7")
    masks = manager.grammar_bitmask(requests, ["a", "b"], {"a": [end[-1], seven]})
    assert len(allowed(masks[0])) > 49000
    texts = [{manager.tokenizer.decode([token]) for token in allowed(row)} for row in masks[1:4]]
    if "json" in constraint:
        texts = [{text for text in each if text.strip()} for each in texts]
    assert texts == [{"7"}, {"<|endoftext|>", "<|im_end|>"}, {"7"}]


def test_a_fault_of_the_adapter_leaves_the_request_to_vllm(manager, monkeypatch):
    monkeypatch.setattr(Compiler, "compile", lambda *_: 1 / 0)
    requests = {"a": admit(manager, "a", choice=["7"])}
    assert allowed(manager.grammar_bitmask(requests, ["a"], {})[0]) == manager.tokenizer.encode("7")


@pytest.mark.parametrize(
    "constraint", [{"choice": []}, {"grammar": " "}, {"json": ""}, {"json": "{"}, {"structural_tag": "[]"}]
)
def test_what_no_backend_reads_is_a_bad_request(manager, constraint):
    with pytest.raises(BadRequestError):
        admit(manager, "a", **constraint)


def test_tables_are_sent_once_and_never_fill_the_arena(manager):
    schemas = {name: {"const": name[0]} for name in ("a", "a2", "b", "c", "c2")}
    requests = {name: admit(manager, name, json=json.dumps(schema)) for name, schema in schemas.items()}
    table_bytes = requests["a"].structured_output_request.grammar.matcher.grammar.table_bytes
    placement = Placement(arena_bytes=5 * table_bytes)

    def step(*new, finished=()):
        output = SchedulerOutput.make_empty()
        output.scheduled_new_reqs = [NewRequestData.from_request(requests[name], (), [0]) for name in new]
        output.finished_req_ids = set(finished)
        orders = placement.step(requests, output)
        return [*orders.joins], [*orders.new_tables], orders.dropped_tables

    assert step("a", "a2", "b", "c") == (["a", "a2", "b"], [0, 1], [])
    assert not requests["c"].structured_output_request.grammar.is_on_device
    assert step("c2", finished=["a", "b"]) == (["c2"], [2], [1])


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("tekken_240911.json", "tekken.json"),
        ("mistral_instruct_tokenizer_240323.model.v3", "tokenizer.model.v3"),
    ],
)
def test_mistrals_tokenizers_are_read(tmp_path, source, name):
    shutil.copyfile(resources.files("mistral_common") / "data" / source, tmp_path / name)
    tokenizer = MistralTokenizer.from_pretrained(tmp_path)
    vocabulary = vocabulary_of(tokenizer, 140000)
    tokens = tokenizer.encode("a cat 語", add_special_tokens=False)
    assert b"".join(map(vocabulary.token_bytes, tokens)).decode().lstrip() == "a cat 語"
    assert (len(vocabulary), vocabulary.stop_tokens) == (140000, [tokenizer.eos_token_id])


def test_the_installed_plugin_is_inert_until_it_is_switched_on():
    code = """if True:
        import sys
        from importlib.metadata import entry_points
        entry_points(group="vllm.general_plugins")["gramask"].load()()
        assert "vllm" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)
