"""The rule that turns a needless skip into a failure in CI."""

import os
import shutil
import subprocess
import sys

TESTS = {
    "test_module.py": "import pytest\npytest.importorskip('not_installed')",
    "test_reasons.py": """import pytest
def test_tool(): pytest.skip('Graphviz is not installed')
def test_data(llama3): pass
@pytest.mark.xfail
def test_expected(): assert False
""",
}


def test_only_missing_data_excuses_a_skip(root, tmp_path):
    shutil.copy(root / "tests/conftest.py", tmp_path)
    for name, text in TESTS.items():
        (tmp_path / name).write_text(text)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"],
        cwd=tmp_path,
        env={**os.environ, "GRAMASK_NO_SKIPS": "1", "GRAMASK_SHARED_DIR": str(tmp_path / "absent")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert "1 failed, 1 skipped, 1 xfailed, 1 error" in done.stdout
