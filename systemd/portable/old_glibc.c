#include "systemd/portable/old_glibc.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * This runs between fork and exec, so it must not allocate, as opendir would. It does not try close_range, which the
 * kernels and seccomp profiles of old containers refuse.
 */
void closefrom(int lowest)
{
	_Alignas(struct dirent64) char entries[4096];
	int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);

	if (folder < 0) {
		for (long fd = lowest, limit = sysconf(_SC_OPEN_MAX); fd < limit; fd++)
			close((int)fd);
		return;
	}
	for (long length; (length = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
		for (long at = 0; at < length;) {
			const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
			int fd = *entry->d_name == '.' ? -1 : (int)strtol(entry->d_name, NULL, 10);

			if (fd >= lowest && fd != folder)
				close(fd);
			at += entry->d_reclen;
		}
	}
	close(folder);
}

int gettid(void)
{
	return (int)syscall(SYS_gettid);
}

#define NAMED(name) [SIG##name] = #name

const char *sigabbrev_np(int number)
{
	static const char *const names[NSIG] = {
		NAMED(HUP),  NAMED(INT),    NAMED(QUIT), NAMED(ILL),  NAMED(TRAP),   NAMED(ABRT), NAMED(BUS),
		NAMED(FPE),  NAMED(KILL),   NAMED(USR1), NAMED(SEGV), NAMED(USR2),   NAMED(PIPE), NAMED(ALRM),
		NAMED(TERM), NAMED(STKFLT), NAMED(CHLD), NAMED(CONT), NAMED(STOP),   NAMED(TSTP), NAMED(TTIN),
		NAMED(TTOU), NAMED(URG),    NAMED(XCPU), NAMED(XFSZ), NAMED(VTALRM), NAMED(PROF), NAMED(WINCH),
		NAMED(POLL), NAMED(PWR),    NAMED(SYS),
	};

	return number >= 0 && number < NSIG ? names[number] : NULL;
}
