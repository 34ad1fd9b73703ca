#include "daemon/stacks/snapshot.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/proctree.h"
#include "common/text.h"

/* Frames beyond STACK_BYTES seldom change, so they are read later from the running process. */
enum { STACK_BYTES = 32 << 10, MOST_THREADS = 2048, POLL_MICROSECONDS = 100 };
static const double STOP_PATIENCE = 0.5;

static long trace(enum __ptrace_request request, pid_t thread, long address, long data)
{
	return syscall(SYS_ptrace, request, thread, address, data);
}

static bool transfer_registers(enum __ptrace_request request, pid_t thread, struct user_regs_struct *registers)
{
	struct iovec vector = { registers, sizeof *registers };

	return trace(request, thread, NT_PRSTATUS, (long)&vector) == 0 && vector.iov_len == sizeof *registers;
}

#ifdef __x86_64__
static void keep_registers(struct thread_snapshot *thread, const struct user_regs_struct *r)
{
	const uint64_t ordered[] = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8,
				     r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->rip };

	memcpy(thread->registers, ordered, sizeof ordered);
	thread->register_count = ARRAY_LEN(ordered);
	thread->sp = r->rsp;
}

/* The kernel restarts most calls after a stop, but lets these fail with EINTR: a test could notice that. */
static void restart_interrupted_call(pid_t thread)
{
	enum { ERESTARTNOHAND = 514 };
	static const unsigned calls[] = { SYS_epoll_wait, SYS_epoll_pwait, SYS_rt_sigtimedwait, SYS_semop,
					  SYS_semtimedop, SYS_read,        SYS_recvfrom,        SYS_recvmsg,
					  SYS_accept,     SYS_accept4 };
	struct user_regs_struct registers;

	if (!transfer_registers(PTRACE_GETREGSET, thread, &registers) || (long)registers.rax != -EINTR)
		return;
	registers.rax = (unsigned long)-ERESTARTNOHAND;
	for (size_t i = 0; i < ARRAY_LEN(calls); i++)
		if (registers.orig_rax == calls[i])
			transfer_registers(PTRACE_SETREGSET, thread, &registers);
}
#else
static void keep_registers(struct thread_snapshot *thread, const struct user_regs_struct *r)
{
	thread->problem = xstrdup("native stacks are taken on x86-64 only");
}

static void restart_interrupted_call(pid_t thread)
{
}
#endif

void snapshot_release(pid_t thread, int wait_status)
{
	bool is_our_stop = wait_status >> 16 == PTRACE_EVENT_STOP;

	if (is_our_stop && WSTOPSIG(wait_status) == SIGTRAP)
		restart_interrupted_call(thread);
	trace(PTRACE_DETACH, thread, 0, is_our_stop ? 0 : WSTOPSIG(wait_status));
}

static char *explain_refusal(pid_t thread)
{
	int error = errno;
	double tracer = fs_read_number(FORMATTED("/proc/%d/status", thread), "\nTracerPid:");

	if (tracer > 0)
		return xasprintf("process %.0f is tracing it", tracer);
	return xasprintf("ptrace is refused (%s): see 'campaign doctor'", strerror(error));
}

static void note_wait_channel(struct thread_snapshot *thread)
{
	char text[128];

	thread->wait_channel =
		xstrdup(fs_read_small(FORMATTED("/proc/%d/wchan", thread->id), text, sizeof text) && *text > '0'
				? text
				: "a hidden function");
}

static void copy_thread(struct thread_snapshot *thread)
{
	struct user_regs_struct registers;
	char bytes[STACK_BYTES];

	if (!transfer_registers(PTRACE_GETREGSET, thread->id, &registers)) {
		thread->problem = xstrdup("its registers cannot be read");
		return;
	}
	keep_registers(thread, &registers);
	struct iovec here = { bytes, sizeof bytes }, there = { .iov_len = sizeof bytes };

	memcpy(&there.iov_base, &thread->sp, sizeof there.iov_base);
	ssize_t length = process_vm_readv(thread->id, &here, 1, &there, 1, 0);

	if (length > 0)
		buf_add(&thread->stack, bytes, (size_t)length);
}

/* Returns whether there is nothing more to do for this thread. If it has exited, the keeper's loop reaps it. */
static bool copy_if_stopped(struct thread_snapshot *thread)
{
	siginfo_t stop = { 0 };

	if (thread->wait_channel || thread->problem || thread->register_count)
		return true;
	if (waitid(P_PID, (id_t)thread->id, &stop, WSTOPPED | WNOHANG | __WALL) < 0) {
		thread->problem = xstrdup("it has ended");
	} else if (stop.si_pid) {
		copy_thread(thread);
		snapshot_release(thread->id, W_STOPCODE(stop.si_status));
	}
	return thread->problem || thread->register_count;
}

static void interrupt_thread(struct snapshot *snapshot, pid_t id)
{
	char state = thread_state(id);

	if (!state || strchr("ZX", state))
		return;
	struct thread_snapshot *thread = ARRAY_PUSH(snapshot->threads, snapshot->thread_count);

	thread->id = id;
	if (state == 'D')
		note_wait_channel(thread);
	else if (trace(PTRACE_SEIZE, id, 0, 0) < 0 || trace(PTRACE_INTERRUPT, id, 0, 0) < 0)
		thread->problem = errno == ESRCH ? xstrdup("it has ended") : explain_refusal(id);
}

struct snapshot snapshot_take(pid_t pid, pid_t only_thread)
{
	SCOPED(strv) struct strv ids = { 0 };
	struct snapshot snapshot = { .pid = pid, .memory = open(FORMATTED("/proc/%d/mem", pid), O_RDONLY | O_CLOEXEC) };
	double deadline = mono_now() + STOP_PATIENCE;
	long id;

	fs_list(FORMATTED("/proc/%d/task", pid), &ids);
	STRV_EACH(name, &ids)
		if (str_to_long(name, &id) && (!only_thread || id == only_thread) &&
		    snapshot.thread_count < MOST_THREADS)
			interrupt_thread(&snapshot, (pid_t)id);
	for (size_t left = 1; left;) {
		bool is_late = mono_now() > deadline;

		left = 0;
		ARRAY_EACH(thread, snapshot.threads, snapshot.thread_count) {
			if (copy_if_stopped(thread))
				continue;
			left++;
			if (is_late && thread_state(thread->id) == 'D')
				note_wait_channel(thread);
			else if (is_late)
				thread->problem = xstrdup("it did not stop in time");
		}
		if (left)
			usleep(POLL_MICROSECONDS);
	}
	return snapshot;
}

void snapshot_drop(struct snapshot *snapshot)
{
	ARRAY_EACH(thread, snapshot->threads, snapshot->thread_count) {
		free(thread->wait_channel);
		free(thread->problem);
		buf_drop(&thread->stack);
	}
	free(snapshot->threads);
	fd_drop(&snapshot->memory);
}

bool snapshot_read(const struct snapshot *snapshot, uint64_t address, void *bytes, size_t length)
{
	return pread(snapshot->memory, bytes, length, (off_t)address) == (ssize_t)length;
}
