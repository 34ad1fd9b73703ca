/* Preloaded into the daemon: kills it at its Nth sync, when a commit is written and nobody has heard of it. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int fdatasync(int fd) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
	static long syncs;
	const char *at = getenv("CRASH_AT_SYNC"), *marker = getenv("CRASH_MARKER");

	if (at && marker && ++syncs == strtol(at, NULL, 10) && creat(marker, 0600) >= 0)
		raise(SIGKILL);
	return (int)syscall(SYS_fdatasync, fd);
}
