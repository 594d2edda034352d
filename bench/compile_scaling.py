"""Our compiler's time and memory on graphs of 100, 1,000 and 10,000 operators.

    python3 bench/compile_scaling.py

Each graph is a stack of small residual blocks: a norm written out, a product, an activation.
"""

import tempfile
from pathlib import Path

from compiler_speed import time_ours, timer

BLOCK = """\
    squares{i} = mul.Tensor(x{i}, x{i})
    mean{i} = mean.dim(squares{i}, [-1], True)
    safe{i} = add.Tensor(mean{i}, 1e-05)
    scale{i} = rsqrt.default(safe{i})
    normed{i} = mul.Tensor(x{i}, scale{i})
    turned{i} = t.default(w)
    product{i} = mm.default(normed{i}, turned{i})
    active{i} = tanh.default(product{i})
    mul_.Tensor(active{i}, 0.5)
    x{next} = add.Tensor(x{i}, active{i})
"""


def graph_of(operators: int) -> str:
    blocks = operators // BLOCK.count("\n")
    body = "".join(BLOCK.format(i=i, next=i + 1) for i in range(blocks))
    return f"def graph(x0, w):\n{body}    return x{blocks}\ncall(f32([16, 40]), f32([40, 40]))\n"


def main() -> None:
    program = timer()
    with tempfile.TemporaryDirectory() as folder:
        for operators in (100, 1000, 10000):
            path = Path(folder, "stack.graph")
            path.write_text(graph_of(operators))
            result = time_ours(program, path, threads=1, seconds=0)
            seconds = result["first_call"] - result["call"]
            mib = result["compile_kib"] / 1024
            print(f"{operators:6} operators: {seconds:6.2f} s, {mib:5.0f} MiB")


if __name__ == "__main__":
    main()
