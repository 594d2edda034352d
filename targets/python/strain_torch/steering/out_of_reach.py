"""What of Inductor is left out of a count of coverage, because no graph on this device can run it.

Code is named by globs of the form `FILE:FUNCTION`, under `_inductor/`. Of a listed function,
the device runs at most the opening tests that turn it away.
"""

from dataclasses import dataclass
from fnmatch import fnmatchcase


def _passes(names: str) -> list[str]:
    return [f"fx_passes/{name}.py:*" for name in names.split()]


def _functions(file: str, names: str) -> list[str]:
    return [f"{file}.py:{name}" for name in names.split()]


_NEEDS_SEVERAL_PROCESSES = _passes(
    "bucketing control_dependencies ddp_fusion decomp_comms fsdp fusion_regions graph_view "
    "low_contention_collectives memory_estimator micro_pipeline_tp node_runtime_estimation "
    "overlap_* profile_guided_estimation spmd_check"
)
_NEEDS_QUANTIZED_TENSORS = _passes("quantization") + _functions(
    "lowering", "quantized_* invoke_quant_tracer"
)
_IS_DATA = _passes("serialized_patterns/*")
_NEEDS_A_GPU = [
    *_passes("b2b_gemm pad_mm reduced_atomic_contention"),
    *_functions("fx_passes/pre_grad", "*permute* transpose_* Normalized*"),
    *_functions(
        "lowering",
        "_add_with_alpha_fma _strict_sum_layout_eligible associative_scan bucketize cvt_e8m0_* "
        "get_threads_per_round lower_inline_asm_* philox_rand prepare_softmax_online searchsorted "
        "_boundaries_helper _bucketize_indices triton_kernel_wrap_ make_arg_with_value_reduction "
        "_current_node_uses_all_tuple_outputs sdpa_constraint.*._apply_constraint_inner "
        "cat.*.op_count cat.*.should_lower_cat_input cat.*.any_input_has_multi_consumers "
        # A CPU has a decomposition for it.
        "max_pool2d_with_indices_backward",
    ),
    # Triton's kinds of kernel: joined reductions, foreach, combo and templates.
    *_functions(
        "scheduler",
        "*MixOrderReduction* *NestedReduction* *nested_reduction* FusedExternTriton* "
        "ForeachKernelSchedulerNode *combo* *_distance_windows *_init_peak_memory_context "
        "*template_fusions *multi_template_buffers *conflict_for_template *_replace_node "
        "_replace_operation_buffer _fuse_epilogue _is_atomic_add_* *check_prologue_* "
        "*_topological_sort_nodes *_get_unmet_dep_nodes *swap_pw_red_dimension "
        "*cancel_reduction_split *extract_pw_from_reduction *_names_read_by_consumer",
    ),
    # Timing of kernels.
    *_functions(
        "scheduler",
        "*speedup_by_* *benchmark* *compile_kernel *estimated_runtime *estimate_runtime* "
        "_occupancy_* _estimate_fused_epilogue_runtime *estimate_flops *_any_atomic_add "
        "*generate_kernel_code_from_nodes",
    ),
    # New orders of loops, for coalesced accesses.
    *_functions(
        "scheduler",
        "*shared_data_after_* *reorder_loops_* *reindex* *_selected_tiling_memory "
        "*_get_flattened_read_inverse *_get_indexing_inverse *_fusable_read_after_* "
        "*_score_fusion_memory_by_fusable_read_write *deps_match_normalized",
    ),
    # CUDA graphs and streams.
    *_functions(
        "scheduler",
        "*cudagraph* *reorder_for_*partition* *_codegen_partition_wrapper *stream_ctx* "
        "*get_node_stream *_stream_idx_for_user_obj *clean_removed_buffer_from_partition*",
    ),
]
_PATTERNS_OF_QUANTIZED_TENSORS = ["quantization.*"]
_PATTERNS_OF_A_GPU = ["b2b_gemm.*", "*mm_pattern*", "*.fix_iota_device"]


@dataclass(frozen=True)
class OutOfReach:
    has_gpu: bool

    def globs_in(self, file: str) -> list[str]:
        """For the qualified names of its functions. `file` is relative to the torch package."""
        entries = _NEEDS_SEVERAL_PROCESSES + _NEEDS_QUANTIZED_TENSORS + _IS_DATA
        pairs = (one.split(":") for one in entries + ([] if self.has_gpu else _NEEDS_A_GPU))
        return [names for files, names in pairs if fnmatchcase(file, f"_inductor/{files}")]

    def holds_pattern(self, name: str) -> bool:
        globs = _PATTERNS_OF_QUANTIZED_TENSORS + ([] if self.has_gpu else _PATTERNS_OF_A_GPU)
        return any(fnmatchcase(name, glob) for glob in globs)
