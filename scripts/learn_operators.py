"""Learns how to call ATen's operators, and writes generators/samples/{calls,left_out}.txt.

    python scripts/learn_operators.py

Run it with the bundled Python and expecttest (`pip install expecttest`), after a change of PyTorch.
It logs the ATen calls that PyTorch's OpInfo samples make, whole, taken apart, and backward. From
each operator's schemas it then guesses the overloads and optional arguments that no sample has. A
call is kept if eager still accepts it with values drawn anew.
"""

import contextlib
import fnmatch
import itertools
import json
import multiprocessing
import subprocess
import sys
import tempfile
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch._inductor.decomposition import select_decomp_table
from torch._inductor.lowering import lowerings
from torch._ops import OpOverload
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "targets/python"))

from strain_torch.errors import Refused  # noqa: E402
from strain_torch.language.dtypes import is_basic  # noqa: E402
from strain_torch.steering.tracing import AtenCall, logging_calls, spec_of, text_of  # noqa: E402

FOLDER = ROOT / "generators/samples"
SAMPLES_READ = 24
CALLS_KEPT = 3
"""For each overload, beside those that bring a new argument."""
MOST_ELEMENTS, MOST_LISTED, MOST_RESULTS, MOST_DIMENSIONS = 2000, 32, 4, 5
# By reason, shell patterns for the operators that are not learned.
EXCLUDED = {
    "its result is uninitialized, or depends on what lies around a tensor": (
        "*empty* resize* _resize* set as_strided* _reshape_alias* _unsafe_view unsafe_*"
    ),
    "its result is unspecified unless its operands meet a condition that eager does not check": (
        "bucketize searchsorted max_unpool* _unsafe_* *embedding_bag* *ctc_loss* *segment_reduce* "
        "lu_* linalg_lu_solve linalg_ldl_* *cholesky* multilabel_margin* embedding_renorm "
        "fractional_max_pool?d *histogram* linalg_matrix_sqrth "
        "_index_put_impl *_lengths *norm_with_update* native_group_norm "
        "_native_batch_norm_legit* native_batch_norm _batch_norm_impl_index"
    ),
    "its result is one of several right ones": (
        "*svd* *linalg_eig* *lstsq* *pinv* *matrix_rank *_cond"
    ),
    "its operands must come from its forward operator; gradients reach it": (
        "*pool*_backward *norm_backward log_sigmoid_* *attention*_backward *dist_backward "
        "nll_loss*_backward embedding_*backward multi*margin_loss_backward _weight_norm*_backward "
        "cummaxmin_backward cumprod_backward gather_backward convolution_backward rrelu*_backward"
    ),
    "it is for sparse, nested, quantized or complex tensors": (
        "*sparse* *nested* *jagged* *quantize* *_quant_* *int4* *int8* *fbgemm* *fft_*fft "
        "*fft[2n] _fft_* _cufft* *stft _conj* _neg_view* *dense* view_as_complex"
    ),
    "it is for a GPU, or for one library's own layout": (
        "*cudnn* *miopen* *mkldnn* *flash_attention* *efficient_attention* "
        "*scaled_mm* *grouped_mm* "
        "*overrideable* _thnn_* *_mps"
    ),
    "it computes nothing": (
        "_efficientzerotensor "
        "*assert* sym_* _print record_stream *pin_memory* lift* _make_dep* _test* _foobar is_* "
        "_is_* size stride data"
    ),
}
GUESSED_FROM_NOTHING = (
    "_foreach_* special_* __*__ *_copy *_backward *_backward_data _*softmax* *_window"
)
# For an argument that no sample gives, by its type.
GUESSES: dict[str, list[Any]] = {
    "number": [2, -0.5],
    "float": [0.5, 2.0],
    "int": [0, 1, 2],
    "bool": [True, False],
    "List[int]": [[0], [1, 1], [2, 2]],
    "List[number]": [[2, 0.5]],
    "ScalarType": [torch.float64, torch.int32],
    "MemoryFormat": [torch.contiguous_format],
}

Calls = dict[Any, list[AtenCall]]


def name_of(overload: Any) -> str:
    name = str(overload.overloadpacket.__name__)
    if name.endswith("__"):
        return name.replace("__i", "__") if overload._schema.is_mutable else name
    return name.removesuffix("_")


def matches(name: str, patterns: str) -> bool:
    return any(fnmatch.fnmatch(name, pattern) for pattern in patterns.split())


def reason_against(overload: Any) -> str:
    for reason, patterns in EXCLUDED.items():
        if matches(name_of(overload), patterns):
            return reason
    if torch.Tag.nondeterministic_seeded in overload.tags:
        return "it draws random numbers by a law that the oracle lacks"
    depends = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output} & set(overload.tags)
    if depends or name_of(overload) == "nonzero_numpy":
        return "the shape or the number that it gives depends on values, so Dynamo breaks the graph"
    return ""


def is_learned(overload: Any) -> bool:
    """The generator makes the in-place and `out=` forms by itself."""
    is_plain = overload.namespace == "aten" and not overload._schema.is_mutable
    # The others are TorchScript's, for Python's numbers and lists.
    is_plain = is_plain and torch._C._dispatch_has_kernel(overload.name())
    return is_plain and not reason_against(overload)


def calls_of_sample(info: Any, sample: Any) -> Iterator[AtenCall]:
    for function, whole in [(info, False), *((one, True) for one in (info, *info.aliases))]:
        with contextlib.suppress(Exception), logging_calls(whole) as calls:
            results = tree_leaves(function(sample.input, *sample.args, **sample.kwargs))
            roots = [one for one in results if getattr(one, "requires_grad", False)]
            torch.autograd.backward(roots, [torch.randn_like(root) for root in roots])
        yield from calls


def sampled_calls() -> Calls:
    found: Calls = defaultdict(list)
    for info in op_db:
        dtype = next(
            (d for d in (torch.float32, torch.int64) if info.supports_dtype(d, "cpu")), None
        )
        grad = info.supports_autograd and dtype is torch.float32
        samples = info.sample_inputs("cpu", dtype, requires_grad=grad) if dtype else []
        for sample in itertools.islice(samples, SAMPLES_READ):
            for call in calls_of_sample(info, sample):
                if is_learned(call.overload) and is_small(call):
                    found[call.overload].append(call)
    return found


def tensors_of(call: AtenCall) -> list[torch.Tensor]:
    leaves = tree_leaves([call.arguments, call.keywords])
    return list({id(one): one for one in leaves if isinstance(one, torch.Tensor)}.values())


def is_small(call: AtenCall) -> bool:
    def fits(one: Any) -> bool:
        is_plain = torch.is_tensor(one) and one.layout == torch.strided and is_basic(one.dtype)
        return is_plain and 0 < one.numel() <= MOST_ELEMENTS and one.dim() <= MOST_DIMENSIONS

    tensors = tensors_of(call)
    is_few = 0 < len(call.results) <= MOST_RESULTS and len(tensors) <= 6
    return is_few and all(map(fits, [*tensors, *call.results]))


def named_arguments(call: AtenCall) -> dict[str, Any]:
    names = [formal.name for formal in call.overload._schema.arguments]
    return {**dict(zip(names, call.arguments, strict=False)), **call.keywords}


def guesses_for(formal: Any, like: torch.Tensor) -> list[Any]:
    kind = str(formal.real_type).replace("SymInt", "int")
    kind = kind[len("Optional[") : -1] if kind.startswith("Optional[") else kind
    if kind == "List[Tensor]":
        return [[like.clone(), like.clone()]]
    return [like.clone(), like.new_ones(())] if kind == "Tensor" else GUESSES.get(kind, [])


def guessed_calls(overload: Any, models: list[AtenCall]) -> Iterator[AtenCall]:
    """With a model's arguments where they fit, and then with each optional one in turn."""
    formals = [f for f in overload._schema.arguments if f.name not in ("device", "layout")]
    likes = [torch.rand(3, 5), torch.ones(3, 5, dtype=torch.int64)]
    starts: list[tuple[AtenCall | None, torch.Tensor]] = [
        (m, (tensors_of(m) or likes)[0]) for m in models
    ]
    for model, like in starts or [(None, like) for like in likes]:
        given = named_arguments(model) if model else {}
        types = {f.name: str(f.type) for f in model.overload._schema.arguments} if model else {}
        choices = {
            f.name: [given[f.name]]
            if f.name in given and types[f.name] == str(f.type)
            else guesses_for(f, like)
            for f in formals
            if not f.has_default_value() or f.name in given
        }
        for values in itertools.islice(itertools.product(*choices.values()), 4):
            base = dict(zip(choices, values, strict=True))
            optional = [f for f in formals if f.name not in base and f.name != "pin_memory"]
            for more in [{}, *({f.name: v} for f in optional for v in guesses_for(f, like))]:
                yield call_with(overload, {**base, **more})


def call_with(overload: Any, values: dict[str, Any]) -> AtenCall:
    def is_positional(formal: Any) -> bool:
        return not formal.kwarg_only and formal.name in values

    first = [f.name for f in itertools.takewhile(is_positional, overload._schema.arguments)]
    keywords = {name: value for name, value in values.items() if name not in first}
    return AtenCall(overload, [values[name] for name in first], keywords, [])


def line_of(call: AtenCall) -> str | None:
    """With the widest range of floats that gives finite results. None if there is none."""
    tensors = tensors_of(call)
    for low, high in ((-4, 4), (0.5, 4), (0.125, 0.875)):

        def redrawn(one: torch.Tensor, low: float = low, high: float = high) -> torch.Tensor:
            return torch.empty(one.shape).uniform_(low, high).to(one.dtype)

        arguments, keywords = tree_map_only(
            lambda one: torch.is_tensor(one) and one.is_floating_point(),
            redrawn,
            (tuple(call.arguments), call.keywords),
        )
        with contextlib.suppress(Exception), torch.no_grad():
            results = tree_leaves(call.overload(*arguments, **keywords))
            if is_small(replace(call, results=results)) and all(
                r.isfinite().all() for r in results
            ):
                names = {id(one): f"x{i}" for i, one in enumerate(tensors)}
                specs = [spec_in_range(one, low, high, one is tensors[0]) for one in tensors]
                return f"{call.text(lambda one: names[id(one)])} | {', '.join(specs)}".rstrip()  # noqa: B023
    return None


def spec_in_range(tensor: torch.Tensor, low: float, high: float, is_first: bool) -> str:
    if tensor.is_floating_point():
        return spec_of(tensor, *[f"range=[{low}, {high}]"] * (low > 0))
    if is_first or tensor.dtype == torch.bool:
        return spec_of(tensor)
    # Integers beside other tensors are mostly indices, which must stay as they are.
    if tensor.numel() > MOST_LISTED:
        raise Refused("too many indices")
    return spec_of(tensor, f"values={text_of(tensor.flatten().tolist())}")


def traits_of(call: AtenCall) -> set[tuple[str, Any]]:
    """What makes a call worth keeping beyond the first few."""

    def trait(value: Any) -> Any:
        return value if isinstance(value, bool | str) else type(value).__name__

    return {(name, trait(value)) for name, value in named_arguments(call).items()}


def depth_of(call: AtenCall) -> int:
    """A call on a tensor of several dimensions says more about its other arguments."""
    return min(3, sum(tensor.dim() for tensor in tensors_of(call)[:1]))


def lines_for(name: str, sampled: Calls) -> list[str]:
    packet, lines = getattr(torch.ops.aten, name), []
    overloads = [o for o in (getattr(packet, o) for o in packet.overloads()) if is_learned(o)]
    known = {
        overload: sorted(sampled[overload], key=depth_of, reverse=True) for overload in overloads
    }
    models = [calls[0] for calls in known.values() if calls][:2]
    for overload in overloads:
        may_guess = models or matches(name, GUESSED_FROM_NOTHING)
        may_guess = may_guess or torch.Tag.pointwise in overload.tags
        guessed = guessed_calls(overload, known[overload][:1] or models) if may_guess else []
        kept: list[str] = []
        traits: set[tuple[str, Any]] = set()
        for call in itertools.chain(known[overload][:200], guessed):
            is_wanted = len(kept) < CALLS_KEPT or traits_of(call) - traits
            if is_wanted and (line := line_of(call)) and line not in kept:
                kept.append(line)
                traits |= traits_of(call)
        lines += kept
    return lines


def lines_in_a_fork(name: str, sampled: Calls) -> list[str]:
    """Eager crashes on some guesses."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    fork = multiprocessing.get_context("fork").Process(
        target=lambda: writer.send(lines_for(name, sampled))
    )
    fork.start()
    writer.close()
    with contextlib.suppress(EOFError):
        return list(reader.recv())
    return []


def generated_operators() -> set[str]:
    """With the calls just written, which this builds in."""
    with tempfile.TemporaryDirectory() as folder:
        command = [str(ROOT / "strain"), "fuzz", "--count", "0", "--json", "--out", folder]
        return set(json.loads(subprocess.check_output(command))["never_tested"])


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    sampled = sampled_calls()
    handled = [o for o in [*lowerings, *select_decomp_table()] if isinstance(o, OpOverload)]
    inductors = {
        name_of(overload): overload for overload in handled if overload.namespace == "aten"
    }
    names = sorted({*map(name_of, sampled), *inductors})
    lines = {n: lines_in_a_fork(n, sampled) for n in names if hasattr(torch.ops.aten, n)}
    head = f"# By scripts/learn_operators.py, from PyTorch {torch.__version__} and its OpInfos."
    (FOLDER / "calls.txt").write_text("\n".join(itertools.chain([head], *lines.values())) + "\n")

    generated, left_out = generated_operators(), defaultdict(list)
    for name, overload in sorted(inductors.items()):
        if name not in generated:
            unlearned = "no sample or guess gives a small call on tensors that eager accepts"
            left_out[reason_against(overload) or unlearned].append(name)
    parts = [f"{head}\n# What Inductor lowers or decomposes, and the generator does not draw."]
    parts += [f"{why}:\n{textwrap.fill(' '.join(these), 100)}" for why, these in left_out.items()]
    (FOLDER / "left_out.txt").write_text("\n\n".join(parts) + "\n")


if __name__ == "__main__":
    main()
