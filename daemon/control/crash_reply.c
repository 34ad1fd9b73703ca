#include "daemon/control/crash_reply.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/mem.h"

static const int CRASH_SIGNALS[] = { SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL };
static struct sigaction earlier_actions[NSIG];
static _Thread_local volatile sig_atomic_t client = -1;

static void on_crash(int number, siginfo_t *info, void *unused)
{
	/* The code is RPC_SYSTEM. Nothing can be formatted here, so the reply has no id. */
	static const char reply[] =
		"{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{\"code\":-32000,\"message\":\"the daemon crashed or ran out of "
		"memory while it handled this request; the next command starts it again, and its campaigns go on\"}}\n";
	bool was_sent = info->si_code <= 0;

	if (client >= 0 && (!was_sent || info->si_pid == getpid()))
		send(client, reply, sizeof reply - 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	sigaction(number, &earlier_actions[number], NULL);
	/* A fault comes again by itself when this returns, with its address intact for a sanitizer or a core file. */
	if (was_sent)
		raise(number);
}

void crash_reply_install(void)
{
	struct sigaction action = { .sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK };

	for (size_t i = 0; i < ARRAY_LEN(CRASH_SIGNALS); i++)
		sigaction(CRASH_SIGNALS[i], &action, &earlier_actions[CRASH_SIGNALS[i]]);
}

void crash_reply_set_client(int fd)
{
	client = fd;
}
