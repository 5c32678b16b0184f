"""scripts/install-packages.sh, against stand-ins for the package tools."""

import shutil
import subprocess

import pytest


@pytest.mark.parametrize(("absent", "code"), [("ccache", 0), ("libicu-dev", 1)])
def test_only_a_needed_package_stops_the_build(root, tmp_path, absent, code):
    tools = {"apt-get": "exit 100", "dpkg-query": f'[ "$4" = {absent} ] || echo installed'}
    for name, body in tools.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    command = [shutil.which("bash"), root / "scripts/install-packages.sh", "build"]
    done = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True, check=False)
    assert done.returncode == code
    assert absent in done.stderr.splitlines()[-1]
