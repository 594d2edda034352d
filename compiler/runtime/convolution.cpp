#include <oneapi/dnnl/dnnl.hpp>

#include "compiler/runtime/library.h"

namespace strain::compiler {
namespace {

using Tag = dnnl::memory::format_tag;

/// By the number of windows, less one.
constexpr std::array channels_last = {Tag::nwc, Tag::nhwc, Tag::ndhwc};
constexpr std::array row_major_filters = {Tag::goiw, Tag::goihw, Tag::goidhw};

dnnl::memory::desc floats(const dnnl::memory::dims& shape, Tag layout) {
  return {shape, dnnl::memory::data_type::f32, layout};
}

void run(const ConvolutionCall& call, const Bindings& bindings, Slice slice) {
  const auto value = [&](const Index& index) {
    return evaluate(index, bindings.symbols, {&slice.begin, 1});
  };
  const int64_t images = slice.end - slice.begin;
  dnnl::memory::dims input = {images, value(call.groups * call.channels)};
  dnnl::memory::dims result = {images, value(call.groups * call.filters)};
  dnnl::memory::dims weight = {value(call.groups), value(call.filters), value(call.channels)};
  dnnl::memory::dims strides;
  dnnl::memory::dims gaps;
  for (const Window& window : call.windows) {
    input.push_back(value(window.length()));
    result.push_back(value(window.placements));
    weight.push_back(value(window.taps));
    strides.push_back(window.stride);
    gaps.push_back(window.dilation - 1);
  }
  const dnnl::memory::dims no_padding(strides.size());
  const Tag layout = channels_last[strides.size() - 1];

  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  const dnnl::convolution_forward::primitive_desc plan(
      engine, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
      floats(input, layout), floats(weight, Tag::any), floats(result, layout), strides, gaps,
      no_padding, no_padding);
  const auto memory_at = [&](const Place& place, const dnnl::memory::desc& form) {
    return dnnl::memory(
        form, engine,
        reinterpret_cast<float*>(bindings.buffers[place.buffer]) + value(place.index));
  };
  dnnl::stream stream(engine);
  dnnl::memory plain =
      memory_at(call.weight, floats(weight, row_major_filters[strides.size() - 1]));
  dnnl::memory blocked(plan.weights_desc(), engine);
  dnnl::reorder(plain, blocked).execute(stream, plain, blocked);
  dnnl::convolution_forward(plan).execute(
      stream, {{DNNL_ARG_SRC, memory_at(call.input, plan.src_desc())},
               {DNNL_ARG_WEIGHTS, blocked},
               {DNNL_ARG_DST, memory_at(call.result, plan.dst_desc())}});
  stream.wait();
}

}  // namespace

bool convolve(const ConvolutionCall& call, const Bindings& bindings, Slice slice) {
  // No exception may leave one of OpenMP's threads.
  try {
    run(call, bindings, slice);
    return true;
  } catch (const dnnl::error&) {
    return false;
  }
}

}  // namespace strain::compiler
