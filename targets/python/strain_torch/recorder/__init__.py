"""Writes what a user's script hands to `torch.compile` or `torch.export` as a graph."""

from pathlib import Path

from ..errors import Refused
from .script import record_archive, record_script
from .writer import write_graph


def import_file(path: Path, output: Path) -> None:
    """`output` lies in a scratch folder.

    Raises Refused for a script that fails, or for what the graph language cannot hold.
    """
    if not path.is_file():
        raise Refused("there is no such file")
    # The script may change the working folder.
    path, output = path.absolute(), output.absolute()
    recording = record_archive(path) if path.suffix.lower() == ".pt2" else record_script(path)
    try:
        write_graph(recording, path.name, output)
    except OSError as error:
        raise Refused(f"cannot write {output}: {error.strerror}") from error
