"""Whether long campaigns hold flat memory and disk, and leave nothing behind.

Runs one campaign on each target side by side, and prints the peak and the median of each measure
for each quarter of the time.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MIB = 1 << 20
SECONDS_BETWEEN_SAMPLES = 10


def disk_mib(folder: Path) -> float:
    blocks = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                blocks += Path(parent, name).lstat().st_blocks
    return blocks * 512 / MIB


def memory_mib(process: Path) -> float:
    """Pages that processes share are divided among them."""
    with contextlib.suppress(OSError):
        for line in (process / "smaps_rollup").read_text().splitlines():
            if line.startswith("Pss:"):
                return int(line.split()[1]) / 1024
    return 0


@dataclass
class Campaign:
    target: str
    folder: Path
    process: "subprocess.Popen[bytes]"
    samples: list[dict[str, float]] = field(default_factory=list)

    def processes(self) -> list[Path]:
        """Every one that it started, however indirectly, has inherited this variable."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if f"ENDURANCE={self.folder}\0".encode() in (process / "environ").read_bytes():
                    found.append(process)
        return found

    def sample(self, caches: Path) -> None:
        processes = self.processes()
        self.samples.append(
            {
                "supervisor MiB": memory_mib(Path("/proc", str(self.process.pid))),
                "all processes MiB": sum(map(memory_mib, processes)),
                "processes": len(processes),
                "temporary MiB": disk_mib(self.folder / "tmp"),
                "folder MiB": disk_mib(self.folder / "out"),
                "shared cache MiB": disk_mib(caches),
            }
        )

    def print_summary(self) -> None:
        report = json.loads((self.folder / "out/report.json").read_text())
        print(
            f"\n{self.target}: exit {self.process.returncode}, {report['graphs']} graphs, "
            f"{len(report['findings'])} findings; left behind: {len(self.processes())} processes, "
            f"{len(list((self.folder / 'tmp').iterdir()))} temporary files"
        )
        size = len(self.samples) // 4
        for name in self.samples[0]:
            values = [sample[name] for sample in self.samples]
            quarters = [values[i * size : (i + 1) * size] for i in range(4)]
            cells = (f"{statistics.median(q):8.1f} /{max(q):8.1f}" for q in quarters)
            print(f"  {name:<18}", *cells, sep="  ")


def start(program: str, target: str, folder: Path, flags: list[str]) -> Campaign:
    (folder / "tmp").mkdir(parents=True)
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [program, "fuzz", "--target", target, "--out", str(folder / "out"), *flags],
            env={**os.environ, "TMPDIR": str(folder / "tmp"), "ENDURANCE": str(folder)},
            stdout=log,
            stderr=log,
        )
    return Campaign(target, folder, process)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument("--time", default="2h")
    parser.add_argument("--targets", default="cpu,cuda-sim,inductor")
    parser.add_argument("--strain", default=str(ROOT / "strain"))
    options = parser.parse_args()
    caches = Path(os.environ.get("STRAIN_CACHE") or Path.home() / ".cache/strain", "pytorch")
    flags = ["--time", options.time, "--jobs", "1", "--seed", "9", "--reduce-time", "30s"]
    campaigns = [
        start(options.strain, target, options.out.absolute() / target, flags)
        for target in options.targets.split(",")
    ]
    while running := [campaign for campaign in campaigns if campaign.process.poll() is None]:
        for campaign in running:
            campaign.sample(caches)
            (campaign.folder / "samples.json").write_text(json.dumps(campaign.samples))
        time.sleep(SECONDS_BETWEEN_SAMPLES)
    print("Median / peak, for each quarter of the run")
    for campaign in campaigns:
        campaign.print_summary()
    return int(any(campaign.processes() for campaign in campaigns))


if __name__ == "__main__":
    sys.exit(main())
