import os

import pytest

# For the tests that load an engine into this process.
os.environ.update(CUDA_VISIBLE_DEVICES="", DO_NOT_TRACK="1", HF_HUB_DISABLE_TELEMETRY="1")
pytest.register_assert_rewrite("checks", "client")


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    from client import model_folder

    return model_folder(tmp_path_factory.mktemp("model"))
