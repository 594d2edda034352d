"""Says which stage of the compiler, and which of the program's settings, a finding needs."""

from ..backends.base import Variant
from ..protocol import Json
from .calls import Call
from .compiled import changed_settings
from .examination import Examination


def notes_on(examination: Examination, call: Call, verdict: Json, narrows: bool) -> dict[str, str]:
    stages = call.compiled.stages()
    if not stages:
        return {"stage": call.compiled.origin.site.rpartition(" ")[2]}
    notes = examination.blame(verdict, stages)
    if "stage" not in notes:
        cause = "what earlier calls compiled" if verdict["call"] > 1 else "threads, or chance"
        return {"stage": f"none by itself: it needs {cause}"}
    if narrows and call.compiled.backend == "inductor":
        from ..backends.inductor import GRAPH_PASSES

        variants: dict[str, dict[str, Json]] = {
            "settings": {name: {"revert": name} for name in changed_settings(call)},
            "passes": {name: {"skip": [name]} for name in GRAPH_PASSES},
        }
        for note, choices in variants.items():
            needed = [
                name
                for name, settings in choices.items()
                if not examination.fails_as(
                    verdict, Variant(settings={**settings, "caches": False})
                )
            ]
            notes.update({note: ", ".join(needed)} if needed else {})
    if narrows:
        notes["calls"] = "it fails when it is compiled for this call alone"
    return notes
