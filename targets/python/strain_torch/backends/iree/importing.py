"""From a model to MLIR in the torch dialect."""

import functools
import re
from dataclasses import dataclass
from typing import Any

import torch
from iree.compiler.extras.fx_importer import FxImporter
from torch._decomp import get_decompositions
from torch.export.graph_signature import OutputKind
from torch.utils._pytree import tree_leaves

from ...errors import Unsupported
from ...language.graph import Graph, Test
from ...observation.failures import normalize
from ..ahead_of_time import Tensors, export

# How the importer declines a program.
_LIMITATION = re.compile(r"unsupported|unimplemented|not supported", re.I)

# Core operators that IREE has no lowering for, and expects a front end to decompose.
_LEFT_TO_FRONT_END = [
    "_adaptive_avg_pool2d",
    "_native_batch_norm_legit",
    "_native_batch_norm_legit_functional",
    "_native_batch_norm_legit_no_training",
    "native_group_norm",
    "squeeze",
]


@dataclass
class Module:
    text: str
    """It has one function, `main`."""
    result_dtypes: list[torch.dtype]


def core_program(
    model: torch.nn.Module, examples: Tensors, test: Test
) -> torch.export.ExportedProgram:
    """In PyTorch's core operators, and with no writes."""
    program = export(model, examples, bool(test.graph.options.get("dynamic")))
    try:
        core: torch.export.ExportedProgram = program.run_decompositions(_decompositions())
    except Exception as error:
        raise Unsupported("torch.export cannot decompose it") from error
    return core


@functools.cache
def _decompositions() -> Any:
    table = torch.export.default_decompositions().materialize()
    return table | get_decompositions([getattr(torch.ops.aten, op) for op in _LEFT_TO_FRONT_END])


def to_mlir(program: torch.export.ExportedProgram) -> Module:
    """Changes `program`. New values of inputs are left out of the results."""
    values = tree_leaves([node.meta.get("val") for node in program.graph.nodes])
    if any(torch.is_tensor(value) and value.dtype == torch.float64 for value in values):
        raise Unsupported("IREE demotes f64 to f32")
    # Export's own bookkeeping, which older releases of IREE cannot parse.
    for node in list(program.graph.nodes):
        if "_assert_tensor_metadata" in str(node.target):
            program.graph.erase_node(node)
    output = program.graph.output_node()
    kinds = [spec.kind for spec in program.graph_signature.output_specs]
    results = [
        node
        for node, kind in zip(output.args[0], kinds, strict=True)
        if kind == OutputKind.USER_OUTPUT
    ]
    output.args = (tuple(results),)
    dtypes = [node.meta["val"].dtype for node in results]
    importer = FxImporter()
    try:
        importer.import_frozen_program(program)
    except Exception as error:
        # Its rewrite of `as_strided` declines each form that it cannot map with a ValueError.
        declines = isinstance(error, NotImplementedError) or (
            isinstance(error, ValueError) and "as_strided" in str(error)
        )
        if declines or _LIMITATION.search(str(error)):
            raise Unsupported(f"IREE's importer: {normalize(str(error))}") from error
        raise
    return Module(str(importer.module), dtypes)


def warm_up() -> None:
    """Importing starts MLIR's threads, which a fork would lack, so this only exports."""
    core_program(torch.nn.Linear(3, 2), (torch.ones(4, 3),), Test(Graph(), {}, []))
