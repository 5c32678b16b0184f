"""Fixtures that the command's tests and the Python package's share, and the rule for skips."""

import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("GRAMASK_SHARED_DIR", ROOT.resolve().parent / "shared"))


def fail_needless_skip(report):
    """With GRAMASK_NO_SKIPS, a test may skip only for what can't be installed: third-party data, or a GPU."""
    if not report.skipped or hasattr(report, "wasxfail") or not os.environ.get("GRAMASK_NO_SKIPS"):
        return report
    reason = report.longrepr[2]
    lacks_data = str(SHARED) in reason
    lacks_gpu = "GPU" in reason and not Path("/dev/nvidiactl").exists()
    if not lacks_data and not lacks_gpu:
        report.outcome, report.longrepr = "failed", f"{reason}, which GRAMASK_NO_SKIPS forbids"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_needless_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_needless_skip((yield))


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def invoice():
    return ROOT / "examples/invoice.schema.json"


@pytest.fixture
def invoice_schema(invoice):
    return json.loads(invoice.read_text())


@pytest.fixture
def invoice_text():
    return '{"customer":"Zoë","items":[{"name":"desk","quantity":2}],"total":10.5}'


@pytest.fixture(scope="session")
def llama3():
    path = SHARED / "tokenizers/llama3.tiktoken"
    if not path.exists():
        pytest.skip(f"{path} is missing")
    return path
