import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


class Strain:
    """The built program, run in a test's own folder."""

    def __init__(self, folder):
        self.folder = folder
        self.program = os.environ.get("STRAIN", str(ROOT / "strain"))
        self.scratch = folder / "tmp"
        self.scratch.mkdir()
        self.environment = {**os.environ, "TMPDIR": str(self.scratch)}

    def start(self, *arguments, **options):
        return subprocess.Popen(
            [self.program, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def run(self, *arguments, status=0):
        process = self.start(*arguments)
        out, err = process.communicate()
        assert process.returncode == status, out + err
        return out, err

    def json(self, *arguments, status=0):
        return json.loads(self.run(*arguments, "--json", status=status)[0])

    def parse(self, process):
        """The JSON of a run that may or may not have findings."""
        out, err = process.communicate()
        assert process.returncode in (0, 1), out + err
        return json.loads(out)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    def wait_until(self, condition):
        deadline = time.monotonic() + 240
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def workers(self):
        """The command line of each living process that this test's runs started, by number."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if f"STRAIN_SCRATCH={self.scratch}".encode() in (process / "environ").read_bytes():
                    found[int(process.name)] = (process / "cmdline").read_text()
            except OSError:
                continue
        return found


@pytest.fixture
def strain(tmp_path):
    return Strain(tmp_path)


@pytest.fixture
def python(strain):
    """Runs a Python that can import the package."""

    def run(*words, status=0, packages=()):
        paths = ":".join(map(str, [ROOT / "python", ROOT / "targets/python", *packages]))
        environment = {**strain.environment, "PYTHONPATH": paths, "STRAIN": strain.program}
        done = subprocess.run(
            [sys.executable, *map(str, words)],
            cwd=strain.folder,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def corpus():
    return ROOT / "corpus"


@pytest.fixture
def tools():
    """The environment of tests/environment.yml."""
    if "STRAIN_TEST_TOOLS" not in os.environ:
        pytest.skip("it needs tests/environment.yml, which tests/run installs")
    return Path(os.environ["STRAIN_TEST_TOOLS"])
