#pragma once

namespace kw::cpu {

// The best instruction-set level that was built and that this processor has. KERNELWRIGHT_CPU_LEVEL
// names a lower one to stop at.
const char* level();

}  // namespace kw::cpu
