"""From a model to MLIR in the torch dialect."""

import re
from dataclasses import dataclass

import torch
from iree.compiler.extras.fx_importer import FxImporter
from torch.export.graph_signature import OutputKind

from ...errors import Unsupported
from ...failures import normalize
from ...graph import Graph, Test
from ..ahead_of_time import Tensors, export

# How the importer declines a program.
_LIMITATION = re.compile(r"unsupported|unimplemented|not supported|cannot be rewritten", re.I)


@dataclass
class Module:
    text: str
    """It has one function, `main`."""
    result_dtypes: list[torch.dtype]


def core_program(
    model: torch.nn.Module, examples: Tensors, test: Test
) -> torch.export.ExportedProgram:
    """In PyTorch's core operators, and with no writes."""
    program = export(model, examples, test)
    try:
        program = program.run_decompositions()
    except Exception as error:
        raise Unsupported("torch.export cannot decompose it") from error
    return program


def to_mlir(program: torch.export.ExportedProgram) -> Module:
    """Changes `program`. New values of inputs are left out of the results."""
    output = program.graph.output_node()
    kinds = [spec.kind for spec in program.graph_signature.output_specs]
    results = [
        node
        for node, kind in zip(output.args[0], kinds, strict=True)  # type: ignore[arg-type]
        if kind == OutputKind.USER_OUTPUT
    ]
    output.args = (tuple(results),)
    dtypes = [node.meta["val"].dtype for node in results]  # type: ignore[union-attr]
    importer = FxImporter()
    try:
        importer.import_frozen_program(program)
    except Exception as error:
        if isinstance(error, NotImplementedError) or _LIMITATION.search(str(error)):
            raise Unsupported(f"IREE's importer: {normalize(str(error))}") from error
        raise
    return Module(str(importer.module), dtypes)


def warm_up() -> None:
    """Importing starts MLIR's threads, which a fork would lack, so this only exports."""
    core_program(torch.nn.Linear(3, 2), (torch.ones(4, 3),), Test(Graph(), {}, []))
