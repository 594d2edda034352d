"""Install an environment file with py-rattler, on machines that have no conda client."""

import asyncio
import sys
from pathlib import Path

import rattler


async def install(environment_file: Path, prefix: Path) -> None:
    dependencies = environment_file.read_text().partition("dependencies:")[2]
    specs = [line.strip().removeprefix("- ") for line in dependencies.splitlines() if line.strip()]
    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2])))
