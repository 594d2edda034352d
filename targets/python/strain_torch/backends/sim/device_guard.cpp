// PyTorch enters a device before most operators, even on a fake tensor, and autograd asks for the
// accelerator. A CPU build has no code for either.
#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/impl/FakeGuardImpl.h>

#include <new>

namespace {

struct PresentCuda : at::CUDAHooksInterface {
  bool isBuilt() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
};

}  // namespace

extern "C" void strain_pretend_cuda(int pretends) {
  static const c10::impl::FakeGuardImpl<c10::DeviceType::CUDA> nothing_to_enter;
  auto& entry = c10::impl::device_guard_impl_registry[static_cast<int>(c10::DeviceType::CUDA)];
  static const c10::impl::DeviceGuardImplInterface* const real = entry.load();
  entry.store(pretends != 0 ? &nothing_to_enter : real);
  if (real != nullptr) return;

  // The hooks are made once and cannot be registered anew, so they are rebuilt where they lie.
  static_assert(sizeof(PresentCuda) == sizeof(at::CUDAHooksInterface));
  void* hooks = const_cast<at::CUDAHooksInterface*>(&at::detail::getCUDAHooks());
  if (pretends != 0) {
    new (hooks) PresentCuda();
  } else {
    new (hooks) at::CUDAHooksInterface();
  }
}
