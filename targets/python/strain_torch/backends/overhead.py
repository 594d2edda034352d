"""Removes work from PyTorch's compilers that cannot change what they generate."""

import functools
from typing import Any

import sympy
import torch._dynamo.config
import torch._dynamo.guards
import torch._export.utils


def trim_dynamo() -> None:
    # Timing the guards flushes the processor's caches by writing tens of megabytes.
    if hasattr(torch._dynamo.guards, "profile_guard_manager"):
        torch._dynamo.guards.profile_guard_manager = lambda *_: 0.0
    if hasattr(torch._dynamo.config, "run_gc_after_compile"):
        torch._dynamo.config.run_gc_after_compile = False


def trim_export() -> None:
    # Each export has every composite operator looked up again, once for each namespace.
    if look_up := getattr(torch._export.utils, "_materialize_cpp_cia_ops", None):
        torch._export.utils._materialize_cpp_cia_ops = functools.cache(look_up)


def trim_inductor() -> None:
    _skip_simplifying_linear_indices()
    _build_dtype_rules_once()


def is_linear(expression: Any) -> bool:
    """Whether it is a sum of whole multiples of symbols, which has no simpler form."""
    if not isinstance(expression, sympy.Expr):
        return False
    terms = (term.as_coeff_Mul() for term in sympy.Add.make_args(expression))
    return all(factor.is_Integer and (rest.is_Symbol or rest == 1) for factor, rest in terms)


def _skip_simplifying_linear_indices() -> None:
    simplify = sympy.simplify

    def simplify_unless_linear(expression: Any, *arguments: Any, **keywords: Any) -> Any:
        return expression if is_linear(expression) else simplify(expression, *arguments, **keywords)

    sympy.simplify = simplify_unless_linear


def _build_dtype_rules_once() -> None:
    """A singleton whose table of rules is rebuilt for every line of every kernel."""
    try:
        from torch._inductor.dtype_propagation import DtypePropagationOpsHandler as Handler
    except ImportError:
        return
    build = Handler.__init__

    def build_once(handler: Any) -> None:
        if not vars(handler):
            build(handler)

    Handler.__init__ = build_once  # type: ignore[method-assign,assignment]
