/* `watch` on a terminal. */
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "client/daemon.h"
#include "client/status.h"
#include "common/text.h"
#include "proto/outcome.h"

enum { FRAME_MICROSECONDS = 250000 };
static const int LEAVING_SIGNALS[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

static volatile sig_atomic_t leave_signal, wants_suspend;
static struct termios usual_mode;
static bool mode_changed;

static void on_signal(int number)
{
	if (number == SIGTSTP)
		wants_suspend = 1;
	else if (number != SIGWINCH)
		leave_signal = number;
}

static void catch_signals(void (*handler)(int number))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART };

	for (size_t i = 0; i < ARRAY_LEN(LEAVING_SIGNALS); i++)
		sigaction(LEAVING_SIGNALS[i], &action, NULL);
	sigaction(SIGTSTP, &action, NULL);
	sigaction(SIGWINCH, &action, NULL);
}

/* The alternate screen, without a cursor or the echo of stray keys. */
static void take_terminal(void)
{
	catch_signals(on_signal);
	mode_changed = tcgetpgrp(STDOUT_FILENO) == getpgrp() && tcgetattr(STDOUT_FILENO, &usual_mode) == 0;
	if (mode_changed) {
		struct termios quiet = usual_mode;

		quiet.c_lflag &= ~(tcflag_t)ECHO;
		tcsetattr(STDOUT_FILENO, TCSANOW, &quiet);
	}
	fputs("\033[?1049h\033[?25l", stdout);
}

static void give_terminal_back(void)
{
	fputs("\033[?25h\033[?1049l", stdout);
	fflush(stdout);
	if (mode_changed)
		tcsetattr(STDOUT_FILENO, TCSANOW, &usual_mode);
	catch_signals(SIG_DFL);
}

static void draw(const cJSON *status, bool daemon_is_away)
{
	struct screen screen = screen_for_stdout();
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	int rows = size.ws_row ? size.ws_row : 24;

	screen.width = (size.ws_col ? size.ws_col : 80) - 1;
	if (daemon_is_away)
		put(&screen, YELLOW, "The daemon is not running; this is its last word. Reconnecting...\n");
	if (status)
		put_status(&screen, status, rows);
	fputs("\033[H", stdout);
	for (const char *line = buf_str(&screen.text); *line && --rows > 0;
	     line += strcspn(line, "\n") + (strchr(line, '\n') != NULL))
		printf("%.*s\033[K\n", (int)strcspn(line, "\n"), line);
	printf("%s\033[J%.*s", screen.color ? "\033[0m" : "", screen.width, "Ctrl-C detaches; the campaign goes on.");
	fflush(stdout);
	buf_drop(&screen.text);
}

cJSON *watch_live(const cJSON *params, struct err *e)
{
	SCOPED(json) cJSON *status = NULL;
	bool over = false, away = false;

	take_terminal();
	while (!leave_signal && !over) {
		cJSON *newer = daemon_poll("status", params, &away, e);

		if (!newer && !away)
			break;
		if (newer) {
			cJSON_Delete(status);
			status = newer;
			over = run_state_ends_waiting(run_state_parse(json_str(status, "state")));
		}
		draw(status, away);
		if (!over)
			usleep(FRAME_MICROSECONDS);
		if (wants_suspend) {
			wants_suspend = 0;
			give_terminal_back();
			raise(SIGTSTP);
			take_terminal();
		}
	}
	give_terminal_back();
	if (leave_signal)
		e->kind = 0;
	return over ? json_steal(&status) : NULL;
}
