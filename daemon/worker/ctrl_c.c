#include "daemon/worker/ctrl_c.h"

#include <math.h>
#include <signal.h>
#include <unistd.h>

#include "common/clock.h"

static const double TIME_TO_OBEY = 0.3, TIME_TO_ANSWER = 3, TIME_TO_TEAR_DOWN = 30;

void ctrl_c_begin(struct ctrl_c *ctrl_c, bool is_idle)
{
	ctrl_c->stage = CTRL_C_SIGNAL_DUE;
	ctrl_c->next_stage_at = mono_now() + (is_idle ? TIME_TO_OBEY : 0);
	ctrl_c_hurry(ctrl_c, TIME_TO_TEAR_DOWN);
}

void ctrl_c_hurry(struct ctrl_c *ctrl_c, double seconds)
{
	ctrl_c->kill_at = fmin(ctrl_c->kill_at > 0 ? ctrl_c->kill_at : INFINITY, mono_now() + seconds);
}

/* A terminal signals the whole foreground group. SIGCONT is for a test that has stopped itself. */
static void interrupt_group(pid_t pid)
{
	pid_t group = pid ? getpgid(pid) : -1;

	if (group <= 0)
		return;
	pid_t target = group == getpgrp() ? pid : -group;

	kill(target, SIGINT);
	kill(target, SIGCONT);
}

double ctrl_c_step(struct ctrl_c *ctrl_c, struct tree *tree)
{
	double now = mono_now();

	if (ctrl_c->stage == CTRL_C_UNUSED || ctrl_c->stage == CTRL_C_KILLED)
		return INFINITY;
	if (now >= ctrl_c->kill_at) {
		ctrl_c->stage = CTRL_C_KILLED;
		tree_end(tree, false);
		return INFINITY;
	}
	if (ctrl_c->is_tearing_down) {
		ctrl_c->next_stage_at = INFINITY;
	} else if (now >= ctrl_c->next_stage_at && ctrl_c->stage == CTRL_C_SIGNAL_DUE) {
		ctrl_c->stage = CTRL_C_SIGNALLED;
		ctrl_c->next_stage_at = now + TIME_TO_ANSWER;
		interrupt_group(tree_pid(tree));
	} else if (now >= ctrl_c->next_stage_at) {
		ctrl_c->stage = CTRL_C_TERMINATED;
		ctrl_c->next_stage_at = INFINITY;
		tree_end(tree, true);
	}
	return fmin(ctrl_c->next_stage_at, ctrl_c->kill_at) - now;
}
