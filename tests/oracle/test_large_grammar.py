"""A grammar of a real language's size, with a real vocabulary."""

import gramask


def test_java_has_no_slow_state(shared_archive, llama3):
    source = (shared_archive("grammars/data.tar.xz") / "grammars/syncode-java.lark").read_text()
    grammar = gramask.compile_lark(source, gramask.Vocabulary.load(llama3, stop_tokens=[128001]))
    assert grammar.slow_state_count == 0
    assert "slow" not in {warning.kind for warning in grammar.warnings}
