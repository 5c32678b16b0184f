"""The environment may name another build's driver, or another folder of third-party data."""

import os
import tarfile
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import pytest
from driver import Driver

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def driver() -> Iterator[Driver]:
    with closing(
        Driver(os.environ.get("GRAMASK_ORACLE_DRIVER", ROOT / "build/tests/oracle_driver"))
    ) as running:
        yield running


@pytest.fixture(scope="session")
def shared_archive(tmp_path_factory: pytest.TempPathFactory) -> Callable[[str], Path]:
    def unpack(name: str) -> Path:
        archive = Path(os.environ.get("GRAMASK_SHARED_DIR", ROOT.parent / "shared")) / name
        if not archive.exists():
            pytest.skip(f"{archive} is missing")
        folder = tmp_path_factory.mktemp("shared")
        with tarfile.open(archive) as opened:
            opened.extractall(folder)
        return folder

    return unpack
