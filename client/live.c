/* live.c - `campaign watch` on a terminal: it redraws the status, or one slot's output, four times a second. */
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "client/daemon.h"
#include "client/status.h"
#include "proto/outcome.h"

enum { FRAME_MS = 250, NO_SLOT = -1 };
static const int SIGNALS[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH };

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

	for (size_t i = 0; i < ARRAY_LEN(SIGNALS); i++)
		sigaction(SIGNALS[i], &action, NULL);
}

/* Switches to the alternate screen, hides the cursor, and makes keys readable without Enter. */
static void enter_full_screen(void)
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

static void leave_full_screen(void)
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
	bool reads_keys = mode_changed && isatty(STDIN_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp();
	struct pollfd keys = { .fd = reads_keys ? STDIN_FILENO : -1, .events = POLLIN };
	char key = 0;

	if (poll(&keys, 1, FRAME_MS) > 0 && read(STDIN_FILENO, &key, 1) == 1)
		shown = key == 'o' || key == '\t' ? shown + 1 : key >= '1' && key <= '9' ? key - '1' : NO_SLOT;
	return shown < slots ? shown : NO_SLOT;
}

static void put_output(struct screen *screen, const cJSON *status, int slot)
{
	SCOPED(str) char *id = xasprintf("%ld", json_int(status, "id", 0));
	SCOPED(json) cJSON *params = campaign_params(id);
	const char *name = json_str(cJSON_GetArrayItem(json_get(status, "slots"), slot), "slot");
	int rows = screen->height;
	bool unreachable;

	json_set_str(params, "target", name);
	SCOPED(json) cJSON *reply = daemon_poll("tail", params, &unreachable, &(struct err){ 0 });
	cJSON *inspection = json_first(json_get(reply, "slots"));
	const char *text = str_or(json_str(inspection, "text"), ""), *from = text + strlen(text);

	/* Keep only the last lines, as many as fit. */
	while (from > text && (from[-1] != '\n' || --rows > 2))
		from--;
	if (!inspection) {
		put(screen, DIM, "%s is running no test now.\n", str_or(name, "The slot"));
		return;
	}
	json_set_str(inspection, "text", from);
	put_inspections(screen, json_get(reply, "slots"));
}

static void draw(const cJSON *status, int slot, bool unreachable)
{
	struct screen screen = screen_for_stdout();
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	screen.height = size.ws_row ? size.ws_row : 24;
	screen.width = (size.ws_col ? size.ws_col : 80) - 1;
	if (unreachable)
		put(&screen, YELLOW, "The daemon is not running; this is the last status it sent. Reconnecting...\n");
	if (status && slot != NO_SLOT && !unreachable)
		put_output(&screen, status, slot);
	else if (status)
		put_status(&screen, status);
	fputs("\033[H", stdout);
	for (const char *line = buf_str(&screen.text); *line && --screen.height > 0;
	     line += strcspn(line, "\n") + (strchr(line, '\n') != NULL))
		printf("%.*s\033[K\n", (int)strcspn(line, "\n"), line);
	printf("%s\033[J%.*s", screen.color ? "\033[0m" : "", screen.width,
	       slot == NO_SLOT ? "Ctrl-C detaches; the campaign goes on. Press o for a slot's output."
			       : "Press o for the next slot, and any other key to go back.");
	fflush(stdout);
	buf_drop(&screen.text);
}

cJSON *watch_live(const char *campaign, struct err *e)
{
	SCOPED(json) cJSON *params = campaign_params(campaign);
	SCOPED(json) cJSON *status = NULL;
	bool over = false, unreachable = false;
	int slot = NO_SLOT;

	enter_full_screen();
	while (!leave_signal && !over) {
		cJSON *newer = daemon_poll("status", params, &unreachable, e);

		if (!newer && !unreachable)
			break;
		if (newer) {
			cJSON_Delete(status);
			status = newer;
			over = run_state_ends_waiting(run_state_parse(json_str(status, "state")));
		}
		draw(status, slot, unreachable);
		if (!over)
			slot = await_key(slot, (int)json_count(status, "slots"));
		if (wants_suspend) {
			wants_suspend = 0;
			leave_full_screen();
			raise(SIGTSTP);
			enter_full_screen();
		}
	}
	leave_full_screen();
	if (leave_signal)
		e->kind = 0;
	return over ? json_steal(&status) : NULL;
}
