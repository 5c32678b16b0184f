"""What a server needs: the cache, pickles, cancelling, and a batch that makes its own room."""

import copy
import gc
import pickle
import signal
import subprocess
import sys
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gramask
from gramask import Draft, GramaskError, SlotStatus, Status, Vocabulary

VOCABULARY = Vocabulary.builtin()
WIDTH = len(VOCABULARY)
DIGITS = gramask.compile_regex("[0-9]{2}")
WORDS = gramask.compile_choices(["yes", "no"])
# It runs until it is stopped.
ENDLESS = {"max_work": 2**62, "max_states": 2**30, "max_memory_bytes": 2**30}
EXPLOSIVE = "[ab]*a" + "[ab][abc]" * 12  # a counted repeat would be narrowed


def own_vocabulary(**options):
    tokens = [bytes([byte]) for byte in range(256)] + [b"piece%d" % number for number in range(3000)]
    settings = {"stop_tokens": [3301, 3300], "special_tokens": {"<|call|>": 3290, "<|end|>": 3300}}
    return Vocabulary.from_tokens(tokens, **{"size": 3400, **settings, **options})


def in_another_process(code, *pickles):
    start = "import pickle, sys, gramask\ngiven = pickle.load(sys.stdin.buffer)\n"
    done = subprocess.run(
        [sys.executable, "-c", start + code], input=pickle.dumps(pickles), capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr.decode()


def finite(row):
    return np.flatnonzero(np.isfinite(row)).tolist()


def test_equal_constraints_share_a_grammar():
    cache = gramask.Cache(VOCABULARY)
    with ThreadPoolExecutor(4) as pool:
        grammars = list(pool.map(cache.compile, [{"type": "integer"}, '{ "type" : "integer" }'] * 4))
    assert all(grammar is grammars[0] for grammar in grammars)
    assert cache.compile({"type": "integer"}, whitespace="compact") is not grammars[0]
    assert (cache.statistics.entries, cache.statistics.hits, cache.statistics.misses) == (2, 7, 2)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("compile", {"response_format": {"type": "json_object"}}),
        ("compile_json_schema", {"type": "string", "maxLength": 3}),
        ("compile_regex", "a+b"),
        ("compile_gbnf", 'root ::= "a" | "b" root'),
        ("compile_choices", ["yes", "né"]),
        ("compile_structural_tag", {"type": "structural_tag", "format": {"type": "regex", "pattern": "a"}}),
    ],
)
def test_the_cache_gives_what_a_compile_would(name, source):
    assert getattr(gramask.Cache(), name)(source).to_bytes() == getattr(gramask, name)(source).to_bytes()


def test_the_cache_evicts_and_remembers_refusals():
    cache = gramask.Cache(max_bytes=20_000)
    first = cache.compile_regex("0")
    for number in range(50):
        cache.compile_regex(str(number))
    assert cache.statistics.evictions > 0
    assert cache.statistics.bytes <= 20_000
    for _ in range(2):
        with pytest.raises(GramaskError, match="type"):
            cache.compile({"type": "nonsense"})
    del cache
    gc.collect()
    assert gramask.Matcher(first).accept_text("0") == 1


def test_a_schema_with_a_requests_keys_stays_a_schema():
    grammar = gramask.compile_json_schema({"response_format": {"type": "json_object"}})
    assert gramask.Matcher(grammar).accept_text("[1]") == 3


def test_pickles_reach_another_process_whole():
    vocabulary = own_vocabulary()
    grammar = gramask.compile({"enum": ["piece7"], "format": "unheard-of"}, vocabulary)
    in_another_process(
        """
first, again, light, mask, warnings = map(pickle.loads, given)
assert first is again is light
vocabulary = first.vocabulary
assert (len(vocabulary), vocabulary.stop_tokens) == (3400, [3301, 3300])
assert (vocabulary.find_token("<|call|>"), vocabulary.token_name(3300)) == (3290, "<|end|>")
assert (vocabulary.token_bytes(0), vocabulary.token_bytes(263)) == (b"\\0", b"piece7")
assert gramask.Matcher(first).allowed_tokens().tolist() == mask
assert first.warnings == warnings
""",
        *map(
            pickle.dumps,
            [
                grammar,
                grammar,
                grammar.without_vocabulary(),
                gramask.Matcher(grammar).allowed_tokens().tolist(),
                grammar.warnings,
            ],
        ),
    )


def test_a_vocabulary_is_sent_once():
    vocabulary = own_vocabulary()
    grammars = [gramask.compile_regex(f"a{number}", vocabulary) for number in range(20)]
    tables = sum(len(grammar.to_bytes()) for grammar in grammars)
    assert len(pickle.dumps(grammars)) < tables + len(pickle.dumps(vocabulary)) + 1000
    assert sum(len(pickle.dumps(grammar.without_vocabulary())) for grammar in grammars) < tables + 20 * 200
    in_another_process(
        """
try:
    pickle.loads(given[0])
    sys.exit("it needs its vocabulary")
except gramask.GramaskError as error:
    assert error.status == gramask.Status.VOCABULARY
pickle.loads(given[1])
assert gramask.Matcher(pickle.loads(given[0])).accept_text("a0") == 2
""",
        pickle.dumps(grammars[0].without_vocabulary()),
        pickle.dumps(vocabulary),
    )


def test_only_equal_vocabularies_are_shared():
    changes = [
        {"size": 3500},
        {"size": 3500, "stop_tokens": [3300]},
        {"size": 3500, "special_tokens": {"x": 3290}},
    ]
    vocabularies = [own_vocabulary(**change) for change in changes]
    assert pickle.loads(pickle.dumps(vocabularies)) == vocabularies
    assert pickle.loads(pickle.dumps(own_vocabulary(size=3500))) is vocabularies[0]
    assert copy.deepcopy([DIGITS, VOCABULARY]) == [DIGITS, VOCABULARY]


def test_damaged_bytes_are_refused():
    table = DIGITS.to_bytes()
    for damaged in (b"", table[:-1], table + b"\0", table[:-1] + b"\xff"):
        with pytest.raises(GramaskError, match=r"damaged|not a Gramask table"):
            gramask.Grammar.from_bytes(damaged)
    with pytest.raises(GramaskError, match="another vocabulary"):
        gramask.Grammar.from_bytes(table, own_vocabulary())
    unpickle, (_, packed) = own_vocabulary().__reduce__()
    whole = zlib.decompress(packed)
    for damaged in (b"", whole[:20], whole[:-1], whole + b"\0", whole[:-1] + b"\xff"):
        with pytest.raises(GramaskError, match=r"damaged|not a serialized"):
            unpickle(b"unknown", zlib.compress(damaged))


@pytest.mark.parametrize("compiler", [gramask, gramask.Cache()], ids=["plain", "cached"])
def test_another_thread_cancels_a_compile(compiler):
    started, stop = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(
            compiler.compile_regex, EXPLOSIVE, cancelled=lambda: started.set() or stop.is_set(), **ENDLESS
        )
        started.wait()
        stop.set()
        assert future.exception().status == Status.CANCELLED


@pytest.mark.parametrize(
    "call",
    [gramask.compile, gramask.Cache().compile, lambda *given, **rest: gramask.validate(*given, "1", **rest)],
)
def test_what_the_callback_raises_reaches_the_caller(call):
    with pytest.raises(ZeroDivisionError):
        call({"type": "string", "pattern": f"^{EXPLOSIVE}$"}, cancelled=lambda: 1 / 0)


@pytest.mark.parametrize("options", [{}, {"cancelled": lambda: False}])
def test_a_signal_ends_a_compile(options):
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.03)
        with pytest.raises(KeyboardInterrupt) as caught:
            gramask.compile_regex(EXPLOSIVE, **ENDLESS, **options)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert "_answers" in [entry.name for entry in caught.traceback]  # and not after the compile had ended


def test_thousands_of_schemas_need_only_join_and_leave():
    batch = gramask.Batch(VOCABULARY, 4, arena_bytes=8 * gramask.compile({"const": 10000}).table_bytes)
    batch.join(3, WORDS)
    batch.fork([3], slots=[2])
    batch.leave(3)
    for number in range(10000, 12000):
        batch.join(number % 2, gramask.compile({"const": number}))
        batch.advance([list(b"%d" % number)], slots=[number % 2])
        assert batch.statuses([number % 2])[0] in (SlotStatus.MAY_STOP, SlotStatus.MUST_STOP)
        if number % 3:
            batch.leave(number % 2)
    assert batch.save(2).grammar is WORDS
    batch.advance([list(b"yes")], slots=[2])
    assert batch.statuses([2])[0] == SlotStatus.MUST_STOP


def test_a_saved_sequence_outlives_its_batch_and_its_grammar():
    with gramask.Batch(VOCABULARY, 2) as first:
        first.join(0, gramask.compile_regex("abc"))
        first.join(1, None)
        first.advance([ord("a"), ord("a")])
        saved, free = first.save(0), first.save(1)
    gc.collect()
    second = gramask.Batch(VOCABULARY, 2)
    second.restore(1, saved)
    second.restore(0, free)
    assert second.forced_text(8) == [b"", b"bc"]
    assert second.statuses()[0] != SlotStatus.EMPTY
    with pytest.raises(GramaskError, match="another grammar"):
        second.restore(0, gramask.SavedSequence(saved.state, WORDS))
    with pytest.raises(ValueError, match="wrong length"):
        second.restore(0, gramask.SavedSequence(b"", WORDS))


def test_bitmasks_are_filled_in_place_and_applied_by_row():
    batch = gramask.Batch(VOCABULARY, 2)
    batch.join(0, DIGITS)
    batch.join(1, WORDS)
    words = (WIDTH + 31) // 32
    whole = np.full((3, words + 2), 7, np.int32)
    batch.fill_bitmask(whole[:, 1:-1], slots=[1, 0])
    np.testing.assert_array_equal(whole[:2, 1:-1], batch.bitmask([1, 0]))
    assert (whole[2] == 7).all()
    assert (whole[:, [0, -1]] == 7).all()

    logits, expected = np.zeros((2, 4, WIDTH), np.float32)
    batch.apply_bitmask(logits, whole[:, 1:-1], rows=[1, -1, 0, 1])
    batch.mask(expected, slots=[0, -1, 1, 0])
    np.testing.assert_array_equal(logits, expected)
    with pytest.raises(ValueError, match="4 rows"):
        batch.apply_bitmask(logits, whole)
    with pytest.raises(TypeError, match="int32 or uint32, not float32"):
        batch.apply_bitmask(logits, logits)

    drafted = batch.bitmask([1], draft=Draft([[-1, ord("n")]]))
    batch.advance([-1, ord("n")])
    np.testing.assert_array_equal(drafted[0, 1], batch.bitmask()[1])


def test_a_token_map_names_the_columns():
    batch = gramask.Batch(VOCABULARY, 1)
    batch.join(0, WORDS)
    logits = np.zeros((1, 3), np.float32)
    batch.mask(logits, token_map=list(b"nxy"))
    assert finite(logits[0]) == [0, 2]


def test_a_fork_takes_new_seeds():
    logits = np.zeros((1, WIDTH), np.float32)

    def draws(batch, slot):
        return [batch.sample(logits, [slot])[0] for _ in range(8)]

    batch = gramask.Batch(VOCABULARY, 3)
    letters = gramask.compile_regex("[a-z]{200}")
    batch.join(0, letters, temperature=1, seed=1)
    batch.join(1, letters, temperature=1, seed=2**63 + 5)
    batch.fork([0], slots=[2], seeds=[2**63 + 5])
    assert draws(batch, 0) != draws(batch, 2) == draws(batch, 1)


def test_large_compiles_do_not_grow_the_heap():
    program = """
import gramask
for _ in range(8):
    gramask.compile_json_schema({"type": "string", "pattern": "^.{1,100}: .{1,100}$"})
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    peaks = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True).stdout.split()
    assert int(peaks[-1]) < 1.5 * int(peaks[0])
