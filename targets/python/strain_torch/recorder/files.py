"""Imports a script or an archive into a folder: a graph for each function, and `index.json`."""

import json
from pathlib import Path

from ..errors import Refused
from ..protocol import Json
from .script import record_archive, record_script
from .trace import Recording
from .writer import write_graph


def import_program(words: list[str], is_module: bool, folder: Path) -> Json:
    """`words` are the program and its arguments. Returns the index."""
    # The script may change the working folder.
    path, folder = Path(words[0]), folder.absolute()
    try:
        is_archive = not is_module and path.suffix.lower() == ".pt2"
        session = record_archive(path) if is_archive else record_script(words, is_module)
        recordings = session.recordings()
        functions = [_write(r, path.name, folder / f"{i}.graph") for i, r in enumerate(recordings)]
        index: Json = {"functions": functions, "dropped": session.dropped(recordings[0])}
    except Refused as error:
        index = {"refused": str(error)}
    (folder / "index.json").write_text(json.dumps(index))
    return index


def _write(recording: Recording, source_name: str, output: Path) -> Json:
    name, file, line = recording.definition
    entry: Json = {"name": name, "file": file, "line": line, "calls": len(recording.traces)}
    try:
        if recording.problems:
            raise Refused(f"the graph language cannot hold {recording.problems[0]}")
        write_graph(recording, source_name, output)
    except Refused as error:
        return {**entry, "refused": str(error)}
    return {**entry, "graph": str(output)}
