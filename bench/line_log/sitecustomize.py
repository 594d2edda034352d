"""Appends to LINE_LOG each line that first runs in a file whose name ends in LINE_LOG_OF."""

import os
import sys
from types import CodeType

_TOOL = 4
_EVENTS = sys.monitoring.events
_LOG = os.open(os.environ["LINE_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def _on_start(code: CodeType, _: int) -> object:
    if code.co_filename.endswith(os.environ["LINE_LOG_OF"]):
        sys.monitoring.set_local_events(_TOOL, code, _EVENTS.LINE)
    return sys.monitoring.DISABLE


def _on_line(_: CodeType, line: int) -> object:
    os.write(_LOG, f"{line}\n".encode())
    return sys.monitoring.DISABLE


sys.monitoring.use_tool_id(_TOOL, "line log")
sys.monitoring.register_callback(_TOOL, _EVENTS.PY_START, _on_start)
sys.monitoring.register_callback(_TOOL, _EVENTS.LINE, _on_line)
sys.monitoring.set_events(_TOOL, _EVENTS.PY_START)
