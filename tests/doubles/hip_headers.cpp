// Compiles only if each of our declarations passes its arguments as HIP's own does.
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#include <type_traits>

#include "daemon/gpu/hip_api.h"

template <typename A, typename B>
constexpr bool alike = sizeof(A) == sizeof(B) && std::is_pointer_v<A> == std::is_pointer_v<B>;

template <typename Result, typename... Ours> struct Declared {
	template <typename Real, typename... Theirs> static constexpr bool matches(Real (*)(Theirs...))
	{
		return alike<Result, Real> && (alike<Ours, Theirs> && ...);
	}
};
template <typename Result> struct Declared<Result, void> : Declared<Result> {
};

#define CHECK(name, ...) static_assert(Declared<__VA_ARGS__>::matches(&name), #name);
HIP_API(CHECK)
HIPRTC_API(CHECK)
HIPRTC_LOG_API(CHECK)
#if __has_include(<amd_comgr/amd_comgr.h>)
#include <amd_comgr/amd_comgr.h>
COMGR_API(CHECK)
#endif
static_assert(offsetof(hipDeviceProp_t, gcnArchName) ==
	      (HIP_VERSION_MAJOR < 6 ? HIP_5_ARCH_OFFSET : HIP_6_ARCH_OFFSET));
static_assert(sizeof(hipDeviceProp_t) < HIP_PROPERTIES_ROOM);
static_assert(HIP_TO_DEVICE == +hipMemcpyHostToDevice && HIP_TO_HOST == +hipMemcpyDeviceToHost &&
	      HIP_ON_DEVICE == +hipMemcpyDeviceToDevice);
