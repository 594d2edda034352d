"""The fixed pieces of a reproducer's source."""

CONDA_PREFIX = (
    'os.environ.setdefault("CONDA_PREFIX", sys.base_prefix)  # For conda-forge\'s Inductor.'
)

CONDA_VECTOR_CODE = """\
# Only for conda-forge's PyTorch, whose Inductor emits scalar code unless SLEEF is loaded.
if os.path.exists(sleef := f"{sys.base_prefix}/lib/libsleef.so"):
    os.environ.update(LD_PRELOAD=sleef, CONDA_PREFIX=sys.base_prefix)
    ctypes.CDLL(sleef, ctypes.RTLD_GLOBAL)"""

MALLOC_CHECK = """\
# Start again with glibc's heap checks, which abort when an overrun buffer is freed.
if "MALLOC_CHECK_" not in os.environ:
    os.environ.update(MALLOC_CHECK_="3", LD_PRELOAD="libc_malloc_debug.so.0")
    os.execv(sys.executable, [sys.executable, *sys.argv])"""

_GUARD_ZONES = '''\
guard_zones = []


def guarded_empty(size, stride, dtype):
    """Allocates one of Inductor's buffers between two zones of known bytes, full of NaN."""
    nbytes = torch.empty_strided(size, stride, dtype=dtype).untyped_storage().nbytes()
    block = torch.full((4096 + nbytes + 65536,), 0xA5, dtype=torch.uint8)
    guard_zones.extend([block[:4096], block[4096 + nbytes :]])
    block[4096 : 4096 + nbytes] = 0xFF
    storage = block.untyped_storage()[4096 : 4096 + nbytes]
    return torch.empty(0, dtype=dtype).set_(storage, 0, size, stride)


def check_guard_zones():
    assert all((zone == 0xA5).all() for zone in guard_zones), "a kernel wrote outside its buffer"


torch._C._dynamo.guards._empty_strided_cpu = guarded_empty'''

_BACKWARD = '''\
def backward(outputs, call):
    """Gradients that are not uniform: all ones would hide errors behind a softmax."""
    roots = {k: y for k, y in enumerate(outputs) if getattr(y, "requires_grad", False)}
    seeds = [
        (((7 * torch.arange(y.numel()) + 3 * k + 5 * call) % 23 - 11.5) / 8).to(y).view(y.shape)
        for k, y in roots.items()
    ]
    if roots:
        torch.autograd.backward(list(roots.values()), seeds)'''

_GRADIENTS = """\
def gradients(values):
    leaves = [x for x in values if getattr(x, "requires_grad", False) and x.is_leaf]
    return [torch.zeros_like(x) if x.grad is None else x.grad for x in leaves]"""

_ASSERT_ACCURATE = '''\
def assert_accurate(actual, expected, exact):
    """Default tolerances, unless eager is itself about as far from the float64 result."""
    for got, want, best in zip(actual, expected, exact):
        if torch.is_tensor(want) and want.is_floating_point() and want.numel():
            assert (got.shape, got.dtype) == (want.shape, want.dtype), (got, want)
            error, eager_error = ((x - best).abs().max().item() for x in (got, want))
            print(f"Largest error against float64: eager {eager_error:.3g}, compiled {error:.3g}")
            if error <= 4 * eager_error < torch.inf:
                continue
        torch.testing.assert_close(got, want, equal_nan=True)'''

_STRIDES = """\
def strides(values):
    tensors = filter(torch.is_tensor, values)
    return [[s for s, n in zip(x.stride(), x.shape) if n > 1] for x in tensors if x.numel()]"""

_SHARING = '''\
def sharing(values):
    """For each tensor: the first one on its storage, and how far it starts from that one."""
    tensors = [x for x in values if torch.is_tensor(x) and x.numel()]
    storages = [x.untyped_storage().data_ptr() for x in tensors]
    firsts = [storages.index(storage) for storage in storages]
    return [(i, x.data_ptr() - tensors[i].data_ptr()) for i, x in zip(firsts, tensors)]'''

_MUST_RAISE = """\
@contextlib.contextmanager
def must_raise(who):
    try:
        yield
    except Exception as error:
        print(who, "raises:", str(error).partition("\\n")[0])
    else:
        raise AssertionError(f"{who} gives a result")"""

HELPERS = {
    "must_raise(": _MUST_RAISE,
    "check_guard_zones()": _GUARD_ZONES,
    "backward(actual": _BACKWARD,
    "gradients(args": _GRADIENTS,
    "assert_accurate(": _ASSERT_ACCURATE,
    "strides(actual": _STRIDES,
    "sharing(args": _SHARING,
}
"""By the text that shows that a script needs them."""


def checks(kind: str | None, baseline: bool, unchecked: list[str]) -> list[str]:
    """The assertions for one kind of finding, or for all kinds but those in `unchecked`."""

    def close(actual: str, expected: str, exact: str) -> str:
        if baseline:
            return f"assert_accurate({actual}, {expected}, {exact})"
        return f"torch.testing.assert_close({actual}, {expected}, equal_nan=True)"

    def equal(actual: str, expected: str) -> str:
        assertion = 'assert got == want, f"compiled {got}, eager {want}"'
        return f"got, want = {actual}, {expected}\n{assertion}"

    values = close("actual", "expected", "exact")
    by_kind = {
        "value": values,
        "mutation": close("args", "eager_args", "wide_args"),
        "gradient": close("gradients(args)", "gradients(eager_args)", "gradients(wide_args)"),
        "alias": equal("sharing(args + [*actual])", "sharing(eager_args + [*expected])"),
        "stride": equal("strides(actual)", "strides(expected)"),
    }
    if kind is None:
        return [check for name, check in by_kind.items() if name not in unchecked]
    # `assert_close` compares shapes and dtypes first.
    by_kind.update(shape=values, dtype=values)
    return [by_kind[kind]] if kind in by_kind else []
