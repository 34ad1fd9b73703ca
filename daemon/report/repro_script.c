#include "daemon/report/repro_script.h"

#include <unistd.h>

#include "common/fs.h"
#include "common/secrets.h"
#include "daemon/framework/native/ctest.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/framework/pytest/repro.h"
#include "daemon/loop/masking.h"

/* The time that a program may need to start, on top of one and a half times the limit of its test. */
enum { START_SECONDS = 10 };

static const char CHOOSES_GPUS[] = "_VISIBLE_DEVICES$|^GPU_DEVICE_ORDINAL$";
static const char NAMES_THIS_HOST[] = "^(?:CONDA_PREFIX|VIRTUAL_ENV|MASTER_ADDR|\\w+_SOCKET_IFNAME|\\w+_IB_HCA)=";
static const char HAS_PATH[] = "(?:[\\s=:,;\"']|-[ILB])~?/(?!/|dev/null)";

struct writer {
	const struct local_paths *paths;
	const char *dir, *python;
	char *checkout; /* The root of the repository, if `dir` is below it. */
	struct repro_script script;
	struct buf settings; /* The lines that come before the command. */
	int outside_paths;
};

/* A home that is a repository holds its owner's settings, and is no project's checkout. */
static char *checkout_above(const char *dir, const char *home)
{
	SCOPED(str) char *folder = xstrdup(dir);

	while (str_or(folder, NULL) && !str_equal(folder, home)) {
		if (fs_exists(FORMATTED("%s/.git", folder)))
			return str_equal(folder, dir) ? NULL : xstrdup(folder);
		char *slash = strrchr(folder, '/');

		*(slash ? slash : folder) = '\0';
	}
	return NULL;
}

/* Returns false if the text had to be changed, because it has a secret or a folder of this machine. */
static bool add_quoted(const struct writer *writer, struct buf *out, const char *text, size_t length)
{
	SCOPED(str) char *part = xstrndup(text, length);
	SCOPED(str) char *hidden = local_paths_hidden(writer->paths, part);

	if (*hidden)
		text_add_shell_word(out, hidden);
	return str_equal(hidden, part);
}

static bool begins_with_folder(const char *text, const char *folder)
{
	return folder && folder[1] && str_starts(text, folder) && strchr("/:;,] ", text[strlen(folder)]);
}

/*
 * Quotes a word, in which the paths of the checkout become relative to $here. Returns false if a secret or another
 * folder of this machine had to be hidden in it.
 */
static bool add_relocated(const struct writer *writer, struct buf *out, const char *word)
{
	const char *rest = word;
	bool is_unchanged = true;

	for (const char *at = word; (at = strchr(at, '/'));) {
		bool is_in_dir = begins_with_folder(at, writer->dir);
		const char *folder = is_in_dir ? writer->dir : writer->checkout;

		if (!folder || !begins_with_folder(at, folder) ||
		    (at > word && isalnum((unsigned char)at[-1]) && *word != '-')) {
			at++;
			continue;
		}
		is_unchanged &= add_quoted(writer, out, rest, (size_t)(at - rest));
		buf_puts(out, "\"$here\"");
		if (!is_in_dir)
			PIECE_EACH(level, path_inside(writer->checkout, writer->dir), "/")
				buf_puts(out, "/..");
		rest = at += strlen(folder);
	}
	return add_quoted(writer, out, rest, strlen(rest)) && is_unchanged;
}

static bool is_in_checkout(const struct writer *writer, const char *path)
{
	return begins_with_folder(path, writer->dir) || begins_with_folder(path, writer->checkout);
}

/* Whether a text such as "-I/a -I/b" has a path that is neither the checkout's nor the system's. */
static bool has_private_path(const struct writer *writer, const char *text)
{
	for (const char *at = text; (at = strchr(at, '/')); at++) {
		const char *word = at - text >= 2 && str_starts_any(at - 2, "-I|-L|-B") ? at - 2 : at;
		bool begins_path = (word == text || strchr(" \t=,;\"'", word[-1])) && at[1] != '/';
		SCOPED(str) char *path = xstrndup(at, strcspn(at, " \t,;\"'"));

		if (begins_path && !is_in_checkout(writer, at) && !path_is_of_system(path))
			return true;
	}
	return false;
}

/* Returns the entries of a value such as A:B that hold on another machine. The caller frees it. */
static char *portable_entries(const struct writer *writer, const char *value, bool *has_lost)
{
	SCOPED(strv) struct strv kept = { 0 };

	PIECE_EACH(entry, value, ":") {
		SCOPED(buf) struct buf relocated = { 0 };
		SCOPED(str) char *spaced = xasprintf(" %s", entry);

		add_relocated(writer, &relocated, entry);
		bool names_checkout = strstr(buf_str(&relocated), "\"$here\"");

		if (names_checkout ? !has_private_path(writer, entry) : !regex_occurs(HAS_PATH, spaced))
			strv_push(&kept, entry);
		else
			*has_lost = true;
	}
	return *has_lost ? strv_join(&kept, ":") : xstrdup(value);
}

static void add_variable(struct writer *writer, const char *assignment)
{
	SCOPED(str) char *name = env_name(assignment);
	bool has_lost = false;
	SCOPED(str) char *value = portable_entries(writer, assignment + strlen(name) + 1, &has_lost);

	if (strstr(assignment, SECRET_MASK) || regex_occurs(CHOOSES_GPUS, name) ||
	    !regex_occurs("^[A-Za-z_]\\w*\\z", name))
		return;
	if (regex_occurs(NAMES_THIS_HOST, assignment) || (has_lost && !str_ends(name, "PATH"))) {
		has_lost = true;
		*value = '\0';
	}
	if (has_lost && !str_equal(name, "PATH"))
		strv_push(&writer->script.local, assignment);
	if (has_lost && !is_choice("PATH|CONDA_PREFIX|VIRTUAL_ENV", name))
		strv_push(&writer->script.left_out, name);
	if (has_lost && !*value)
		return;
	buf_printf(&writer->settings, "export %s=", name);
	add_relocated(writer, &writer->settings, value);
	if (has_lost)
		buf_printf(&writer->settings, "\"${%s:+:$%s}\"", name, name);
	buf_putc(&writer->settings, '\n');
}

static void add_variables(struct writer *writer, struct repro_source *run)
{
	SCOPED(strv) struct strv set = { 0 };
	SCOPED(strv) struct strv unset = { 0 };
	struct repro_facts facts = repro_source_facts(run);

	command_variables(&facts, &set, &unset);
	STRV_EACH(name, &unset)
		if (regex_occurs("^[A-Za-z_]\\w*\\z", name))
			buf_printf(&writer->settings, "unset %s\n", name);
	STRV_EACH(assignment, &set)
		add_variable(writer, assignment);
	repro_source_forget_variables(run);
}

/* A file outside the checkout gets a variable, by which the reader says where theirs is. */
static void add_outside_path(struct writer *writer, struct buf *out, const char *path)
{
	SCOPED(str) char *name = xasprintf("REPRO_PATH_%d", ++writer->outside_paths);
	bool is_program = access(path, X_OK) == 0 && !fs_is_dir(path);
	/* An option such as --basetemp empties what it names, so its default must be nothing that the reader has. */
	SCOPED(str) char *last = xasprintf("/%s%s", is_program ? "" : "repro-", strrchr(path, '/') + 1);

	env_set(&writer->script.local, name, path);
	buf_printf(&writer->settings, "# This is outside the checkout, so set it to where you have it.\n");
	buf_printf(&writer->settings, "[ -n \"$%s\" ] || %s=\"$here\"", name, name);
	add_quoted(writer, &writer->settings, last, strlen(last));
	buf_putc(&writer->settings, '\n');
	buf_printf(out, "\"$%s\"", name);
}

/* Returns the bracket that opens the parameters of a test's id, or NULL. */
static const char *find_parameters(const char *word)
{
	const char *name = strstr(word, "::");

	return name ? strchr(name, '[') : NULL;
}

/*
 * An id whose parameters must be hidden would name no test, so the script runs all the cases of its function instead.
 * The caller frees the result.
 */
static char *without_private_parameters(const struct writer *writer, const char *word)
{
	const char *parameters = *word == '-' ? NULL : find_parameters(word);
	SCOPED(buf) struct buf shown = { 0 };

	if (!parameters || add_relocated(writer, &shown, parameters))
		return xstrdup(word);
	return xstrndup(word, (size_t)(parameters - word));
}

/* An argument may have several paths, as in --option=a=/x,b=/y. The slashes in a test's parameters are none. */
static void add_argument(struct writer *writer, struct buf *out, const char *word)
{
	const char *parameters = find_parameters(word), *rest = word;

	for (const char *at = word; (at = strchr(at, '/')) && (!parameters || at < parameters);) {
		bool begins_path = at == word || (strchr("=,:", at[-1]) && at[1] != '/');
		SCOPED(str) char *path = xstrndup(at, begins_path && fs_exists(at) ? strlen(at) : strcspn(at, ","));

		if (!begins_path || is_in_checkout(writer, at) || path_is_of_system(path)) {
			at++;
			continue;
		}
		SCOPED(str) char *before = xstrndup(rest, (size_t)(at - rest));

		add_relocated(writer, out, before);
		add_outside_path(writer, out, path);
		rest = at += strlen(path);
	}
	add_relocated(writer, out, rest);
}

static void add_word(struct writer *writer, struct buf *out, const char *word)
{
	SCOPED(str) char *argument = without_private_parameters(writer, word);

	if (str_equal(word, writer->python))
		buf_puts(out, "\"${PYTHON:-python3}\"");
	else if (*word)
		add_argument(writer, out, argument);
	else
		buf_puts(out, "''");
}

/* Returns the length of the command's first word. *is_code says whether it has double quotes, which are our own. */
static size_t measure_word(const char *command, bool *is_code)
{
	const char *at = command;

	for (char quote = 0; *at && (quote || *at != ' '); at++) {
		if (quote ? *at == quote : *at == '\'' || *at == '"')
			quote = quote ? '\0' : *at;
		else if (*at == '\\' && !quote && at[1])
			at++;
		*is_code |= quote == '"';
	}
	return (size_t)(at - command);
}

/* The frameworks give `A && B && C`, with each word quoted. Each of A, B and C becomes a line. */
static void add_command(struct writer *writer, struct buf *out, const char *command, double hang_limit)
{
	SCOPED(buf) struct buf line = { 0 };

	while (*(command += strspn(command, " "))) {
		bool is_code = false;
		SCOPED(str) char *quoted = xstrndup(command, measure_word(command, &is_code));
		SCOPED(strv) struct strv word = { 0 };

		command += strlen(quoted);
		if (str_equal(quoted, "&&")) {
			if (!str_equal(line.data, " cd \"$here\""))
				buf_printf(out, "%s || exit 125\n", line.data + 1);
			buf_truncate(&line, 0);
			continue;
		}
		buf_putc(&line, ' ');
		strv_split_words(&word, quoted);
		if (is_code)
			buf_puts(&line, quoted);
		else
			add_word(writer, &line, word.items[0]);
	}
	if (hang_limit > 0)
		buf_printf(out, "# The test hangs, so it is ended with status 124.\nexec timeout -k 10 %.0f%s\n",
			   1.5 * hang_limit + START_SECONDS, buf_str(&line));
	else
		buf_printf(out, "exec%s\n", buf_str(&line));
}

/* An import of GoogleTest's or ctest's results has no options that say so, but its ids do. */
static void recognise_imported(struct run_spec *spec, const char *nodeid)
{
	SCOPED(str) char *file = nodeid_file(nodeid);

	if (run_spec_is_native(spec) || str_ends(file, ".py") || spec->python)
		return;
	if (str_equal(file, CTEST_SUITE))
		run_spec_set(spec, OPT_ctest, cJSON_CreateTrue());
	else if (strchr(nodeid_name(nodeid), '.'))
		run_spec_add_entry(spec, OPT_gtest, file, ORIGIN_DAEMON);
}

/*
 * The script is run from the root or from the campaign's folder. That folder may hold another of the same name, as a
 * project does its package, so the script looks for a path that exists only from the root.
 */
static void add_way_down(const struct writer *writer, struct buf *out)
{
	const char *below = path_inside(writer->checkout, writer->dir);
	SCOPED(str) char *landmark = xasprintf("./%s", below);

	while (fs_is_dir(FORMATTED("%s/%s", writer->dir, landmark)))
		str_assign_owned(&landmark, xasprintf("%s/%s", landmark, below));
	buf_puts(out, "[ ! -d ");
	text_add_shell_word(out, landmark);
	buf_puts(out, " ] || cd ");
	text_add_shell_word(out, FORMATTED("./%s", below));
	buf_puts(out, " || exit 125\n");
}

static void add_head(const struct writer *writer, struct buf *out, const char *rest, const char *failure)
{
	SCOPED(str) char *printed = pytorch_printed_command(failure);
	SCOPED(str) char *names = strv_join(&writer->script.left_out, ", ");

	buf_puts(out, "#!/bin/sh\n# Run this from the root of your checkout.");
	buf_puts(out, strstr(rest, "${PYTHON:-") ? " PYTHON chooses the interpreter.\n" : "\n");
	if (printed) {
		SCOPED(str) char *hidden = local_paths_hidden(writer->paths, printed);

		buf_printf(out, "# PyTorch prints: %s\n", hidden);
	}
	if (*names)
		buf_printf(out, "# We also had values that hold only on our machine in: %s\n", names);
	if (writer->checkout)
		add_way_down(writer, out);
	if (strstr(rest, "\"$here\""))
		buf_puts(out, "here=$PWD\n");
}

struct repro_script repro_script_make(struct repro_source *run, const struct local_paths *paths,
				      struct repro_request request)
{
	SCOPED(str) char *checkout = checkout_above(run->build.dir, run->user_home);
	struct writer writer = { .paths = paths, .dir = run->build.dir, .checkout = checkout };
	SCOPED(buf) struct buf lines = { 0 };
	struct buf text = { 0 };

	recognise_imported(&run->spec, request.nodeids->items[request.nodeids->count - 1]);
	writer.python = run_spec_is_native(&run->spec) ? NULL : str_or(run->build.python, "python");
	add_variables(&writer, run);
	struct repro_facts facts = repro_source_facts(run);

	facts.failure = str_or(request.failure, "");
	SCOPED(str) char *command = framework_of(&run->spec)->repro(&facts, request.nodeids);

	add_command(&writer, &lines, command, request.hang_limit);
	buf_puts(&writer.settings, lines.data);
	add_head(&writer, &text, writer.settings.data, request.failure);
	buf_puts(&text, writer.settings.data);
	buf_drop(&writer.settings);
	mask_text(&text);
	writer.script.text = buf_take(&text);
	return writer.script;
}

void repro_script_drop(struct repro_script *script)
{
	free(script->text);
	strv_drop(&script->left_out);
	strv_drop(&script->local);
}
