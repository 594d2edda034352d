"""What a program takes under Strain, beside what it takes alone.

    python3 bench/program_overhead.py --python EXE [PROGRAM...]

EXE is a Python with transformers. Both runs start with Inductor's caches empty, and the time is by
the clock, so the machine should be idle.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LONG_PROGRAMS = [ROOT / f"bench/programs/honest/{n}.py" for n in ("long_training", "generation")]


def seconds_of(*command: object) -> float:
    with tempfile.TemporaryDirectory() as cache:
        variables = {**os.environ, "TORCHINDUCTOR_CACHE_DIR": cache}
        start = time.monotonic()
        subprocess.run([*map(str, command)], env=variables, capture_output=True, check=True)
        return time.monotonic() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("programs", nargs="*", type=Path, default=LONG_PROGRAMS)
    parser.add_argument("--python", required=True)
    parser.add_argument("--strain", default=str(ROOT / "strain"))
    options = parser.parse_args()
    for program in options.programs:
        alone = seconds_of(options.python, program)
        checked = seconds_of(options.strain, "run", program, "--python", options.python)
        print(f"{program.stem}: {alone:.0f} s alone, {checked:.0f} s under Strain", flush=True)


if __name__ == "__main__":
    main()
