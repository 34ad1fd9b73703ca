/* `watch` on a terminal. */
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "client/daemon.h"
#include "client/inspect.h"
#include "client/status.h"
#include "common/text.h"
#include "proto/outcome.h"

enum { FRAME_MS = 250, NO_SLOT = -1 };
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

/* The alternate screen, without a cursor, and with keys read as they come. */
static void take_terminal(void)
{
	catch_signals(on_signal);
	mode_changed = tcgetpgrp(STDOUT_FILENO) == getpgrp() && tcgetattr(STDOUT_FILENO, &usual_mode) == 0;
	if (mode_changed) {
		struct termios quiet = usual_mode;

		quiet.c_lflag &= ~(tcflag_t)(ECHO | ICANON);
		quiet.c_cc[VMIN] = 1;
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

/* Waits for the next frame, and returns the slot whose output it is to show. */
static int await_key(int shown, int slots)
{
	struct pollfd keys = { .fd = mode_changed && isatty(STDIN_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp()
					     ? STDIN_FILENO
					     : -1,
			       .events = POLLIN,
			       .revents = 0 };
	char key = 0;

	if (poll(&keys, 1, FRAME_MS) > 0 && read(STDIN_FILENO, &key, 1) == 1)
		shown = key == 'o' || key == '\t' ? shown + 1 : key >= '1' && key <= '9' ? key - '1' : NO_SLOT;
	return shown < slots ? shown : NO_SLOT;
}

static void put_output(struct screen *screen, const cJSON *status, int slot, int rows)
{
	SCOPED(json) cJSON *params = cJSON_CreateObject();
	SCOPED(str) char *id = xasprintf("%ld", json_int(status, "id", 0));
	const char *name = json_str(cJSON_GetArrayItem(json_get(status, "slots"), slot), "slot");
	struct err ignored;
	bool away;

	json_set_str(params, "campaign", id);
	json_set_str(params, "target", name);
	SCOPED(json) cJSON *reply = daemon_poll("tail", params, &away, &ignored);
	cJSON *inspection = json_first(json_get(reply, "slots"));
	const char *text = str_or(json_str(inspection, "text"), ""), *from = text + strlen(text);

	while (from > text && (from[-1] != '\n' || --rows > 2))
		from--;
	if (!inspection) {
		put(screen, DIM, "%s is running no test now.\n", str_or(name, "The slot"));
		return;
	}
	json_set_str(inspection, "text", from);
	put_inspection(screen, inspection);
}

static void draw(const cJSON *status, int slot, bool daemon_is_away)
{
	struct screen screen = screen_for_stdout();
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	int rows = size.ws_row ? size.ws_row : 24;

	screen.width = (size.ws_col ? size.ws_col : 80) - 1;
	if (daemon_is_away)
		put(&screen, YELLOW, "The daemon is not running; this is its last word. Reconnecting...\n");
	if (status && slot != NO_SLOT && !daemon_is_away)
		put_output(&screen, status, slot, rows);
	else if (status)
		put_status(&screen, status, rows);
	fputs("\033[H", stdout);
	for (const char *line = buf_str(&screen.text); *line && --rows > 0;
	     line += strcspn(line, "\n") + (strchr(line, '\n') != NULL))
		printf("%.*s\033[K\n", (int)strcspn(line, "\n"), line);
	printf("%s\033[J%.*s", screen.color ? "\033[0m" : "", screen.width,
	       slot == NO_SLOT ? "Ctrl-C detaches; the campaign goes on. Press o for a slot's output."
			       : "Press o for the next slot, and any other key to go back.");
	fflush(stdout);
	buf_drop(&screen.text);
}

cJSON *watch_live(const cJSON *params, struct err *e)
{
	SCOPED(json) cJSON *status = NULL;
	bool over = false, away = false;
	int slot = NO_SLOT;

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
		draw(status, slot, away);
		if (!over)
			slot = await_key(slot, (int)json_count(status, "slots"));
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
