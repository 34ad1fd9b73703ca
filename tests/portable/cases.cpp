#include <gtest/gtest.h>

#include <csignal>

namespace blas
{
__attribute__((noinline)) void gemm(int)
{
	raise(SIGSEGV);
}
} // namespace blas

TEST(Gemm, Crashes)
{
	blas::gemm(1);
}

TEST(Gemm, Passes)
{
}
