/* Compares the functions of the portable build with those of this machine's glibc. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/unit/unit.h"

#define closefrom own_closefrom
#define gettid own_gettid
#define sigabbrev_np own_sigabbrev_np
#include "systemd/portable/old_glibc.c" /* NOLINT(bugprone-suspicious-include) */
#undef closefrom
#undef gettid
#undef sigabbrev_np

TEST(signals_have_the_names_that_glibc_gives_them)
{
	for (int number = -1; number <= NSIG; number++) {
		if (sigabbrev_np(number))
			assert_string_equal(own_sigabbrev_np(number), sigabbrev_np(number));
		else
			assert_null(own_sigabbrev_np(number));
	}
}

TEST(closefrom_closes_more_descriptors_than_one_read_lists)
{
	enum { KEPT = 100, LAST = 700 };

	for (int fd = KEPT; fd <= LAST; fd++)
		assert_int_equal(dup2(STDERR_FILENO, fd), fd);
	own_closefrom(KEPT + 1);
	for (int fd = KEPT; fd <= LAST; fd++)
		assert_int_equal(close(fd), fd == KEPT ? 0 : -1);
}

RUN(CASE(signals_have_the_names_that_glibc_gives_them), CASE(closefrom_closes_more_descriptors_than_one_read_lists))
