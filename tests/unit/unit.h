/* unit.h - cmocka, with what it needs before it, and seeded chance. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "common/mem.h"

#define TEST(name) static void name(void **state)
#define CASE cmocka_unit_test
#define RUN(...)                                                                                                       \
	int main(void)                                                                                                 \
	{                                                                                                              \
		static const struct CMUnitTest tests[] = { __VA_ARGS__ };                                              \
		return cmocka_run_group_tests(tests, NULL, NULL);                                                      \
	}

#define assert_near(a, b, margin) assert_true(fabs((double)(a) - (double)(b)) <= (margin))
#define EACH_SEED(count) for (long seed = 1; seed <= (count) && (srand48(seed), true); seed++)

static inline int below(int bound)
{
	return (int)(lrand48() % bound);
}
