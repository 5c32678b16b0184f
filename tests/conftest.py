"""Fixtures that the command's tests and the Python package's share."""

import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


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
    path = Path(os.environ.get("GRAMASK_SHARED_DIR", ROOT.parent / "shared")) / "tokenizers/llama3.tiktoken"
    if not path.exists():
        pytest.skip(f"{path} is missing")
    return path
