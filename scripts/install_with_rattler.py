"""Install packages into a prefix with py-rattler, on machines that have no conda client."""

import asyncio
import sys
from pathlib import Path

import rattler


async def install(prefix: Path, specs: list[str]) -> None:
    # Plain strings would be parsed more strictly than the other clients do.
    wanted = [rattler.MatchSpec(spec) for spec in specs]
    records = await rattler.solve(
        ["conda-forge"], wanted, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
