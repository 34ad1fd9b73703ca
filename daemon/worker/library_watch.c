#include "daemon/worker/library_watch.h"

#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>

#include "common/fs.h"
#include "common/secrets.h"
#include "daemon/worker/call_log.h"
#include "daemon/worker/output_pipe.h"

enum { PIPE_BYTES = 1 << 20, MOST_REPRODUCERS = 4, LARGEST_REPRODUCER = 1 << 20, MOST_FILE_BYTES = 64 << 20 };

static const struct library {
	const char *name, *tool;
	const char *switch_on;
	const char *file_variable; /* NULL if it can log only to the process's output. */
} LIBRARIES[] = {
	{ "hipBLASLt", "hipblaslt-bench", "HIPBLASLT_LOG_MASK=32", "HIPBLASLT_LOG_FILE" },
	{ "rocBLAS", "rocblas-bench", "ROCBLAS_LAYER=2", "ROCBLAS_LOG_BENCH_PATH" },
	{ "MIOpen", "MIOpenDriver", "MIOPEN_ENABLE_LOGGING_CMD=1", NULL },
};

/* Each writes in the folder of its name. Triton may add the name of a stage to that of its file. */
static const struct compiler {
	const char *name;
	const char *reproducers; /* The names of those files begin with one of these. */
} COMPILERS[] = { { "triton", "reproducer" }, { "inductor", "minifier_launcher.py|repro.py" } };

struct library_watch {
	char *folder;
	struct source {
		struct output_pipe *pipe; /* NULL for a library that logs to the output */
		struct call_log log;
	} sources[ARRAY_LEN(LIBRARIES)];
};

static void read_pipe(void *owner)
{
	struct source *source = owner;
	SCOPED(buf) struct buf bytes = output_pipe_read(source->pipe);

	call_log_add(&source->log, bytes.data, bytes.len);
}

static void ask_for_reproducers(const char *folder, struct strv *env)
{
	ARRAY_EACH(compiler, COMPILERS, ARRAY_LEN(COMPILERS))
		fs_make_dirs(FORMATTED("%s/%s", folder, compiler->name), IGNORE_ERROR);
	env_set(env, "TRITON_REPRODUCER_PATH", FORMATTED("%s/triton/reproducer.mlir", folder));
	env_set(env, "TRITON_ALWAYS_COMPILE", "1");
	/* At this level Inductor writes a launcher for a graph that fails, and does not go on to minify it. */
	env_set(env, "TORCHDYNAMO_REPRO_AFTER", "aot");
	env_set(env, "TORCHDYNAMO_REPRO_LEVEL", "2");
	env_set(env, "TORCH_COMPILE_DEBUG_DIR", FORMATTED("%s/inductor", folder));
}

struct library_watch *library_watch_begin(uv_loop_t *loop, const char *temporary, struct strv *env)
{
	struct library_watch *watch = NEW(struct library_watch, .folder = xasprintf("%s/reproducers", temporary));

	/* With a level, hipBLASLt ignores the mask. */
	env_set(env, "HIPBLASLT_LOG_LEVEL", NULL);
	for (size_t i = 0; i < ARRAY_LEN(LIBRARIES); i++) {
		struct source *source = &watch->sources[i];

		source->log = (struct call_log){ .library = LIBRARIES[i].name, .tool = LIBRARIES[i].tool };
		env_put(env, LIBRARIES[i].switch_on);
		if (!LIBRARIES[i].file_variable)
			continue;
		source->pipe = output_pipe_open(loop, true, read_pipe, source);
		/* The long writes of several processes get mixed only when the pipe is full. */
		fcntl(source->pipe->fd, F_SETPIPE_SZ, PIPE_BYTES);
		output_pipe_watch(source->pipe, UV_READABLE);
		env_set(env, LIBRARIES[i].file_variable, descriptor_path(source->pipe->far_fd).text);
	}
	ask_for_reproducers(watch->folder, env);
	return watch;
}

void library_watch_add_output(struct library_watch *watch, const struct buf *output)
{
	for (size_t i = 0; watch && i < ARRAY_LEN(LIBRARIES); i++)
		if (!watch->sources[i].pipe)
			call_log_add(&watch->sources[i].log, output->data, output->len);
}

/* Appends the paths of the compiler's first few reproducers. */
static void find_reproducers(const struct library_watch *watch, const struct compiler *compiler, struct strv *paths)
{
	SCOPED(str) char *folder = xasprintf("%s/%s", watch->folder, compiler->name);
	FTS *tree = fts_open((char *[]){ folder, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	int found = 0;

	if (!tree)
		return;
	for (const FTSENT *entry; found < MOST_REPRODUCERS && (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_F && entry->fts_statp->st_size &&
		    str_starts_any(entry->fts_name, compiler->reproducers)) {
			strv_push(paths, entry->fts_path);
			found++;
		}
	}
	fts_close(tree);
}

/* Inductor saves a graph's inputs beside its launcher, which makes up others if they are gone. */
void library_watch_limit_files(struct library_watch *watch)
{
	SCOPED(strv) struct strv kept = { 0 };

	if (!watch || fs_tree_size(watch->folder) < MOST_FILE_BYTES)
		return;
	FTS *tree = fts_open((char *[]){ watch->folder, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);

	if (!tree)
		return;
	ARRAY_EACH(compiler, COMPILERS, ARRAY_LEN(COMPILERS))
		find_reproducers(watch, compiler, &kept);
	/* The folders stay, since a compiler may be about to write there. */
	for (const FTSENT *entry; (entry = fts_read(tree));)
		if (entry->fts_info == FTS_F && !strv_contains(&kept, entry->fts_path))
			remove(entry->fts_path);
	fts_close(tree);
}

/* Several processes may each have written a file of the same name, so all but the first get a number. */
static char *name_reproducer(const struct compiler *compiler, const char *path, size_t number)
{
	char *name = number ? xasprintf("%s/%zu-%.100s", compiler->name, number + 1, basename(path))
			    : xasprintf("%s/%.100s", compiler->name, basename(path));

	for (char *at = strchr(name, '/') + 1; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("._-", *at))
			*at = '_';
	return name;
}

/* Inductor's launcher names the folder that it was written in. Its reader gets the current folder in place of ours. */
static char *read_reproducer(const char *path, const char *folder, const struct strv *secrets)
{
	SCOPED(buf) struct buf bytes = { 0 };
	struct buf text = { 0 };

	if (fs_read(path, LARGEST_REPRODUCER, &bytes, IGNORE_ERROR) < 0)
		return NULL;
	const char *rest = buf_str(&bytes), *end = rest + bytes.len;

	for (const char *at; (at = strstr(rest, folder)); rest = at + strlen(folder)) {
		text_add_utf8(&text, rest, (size_t)(at - rest));
		buf_putc(&text, '.');
	}
	text_add_utf8(&text, rest, (size_t)(end - rest));
	secrets_mask(secrets, &text);
	return buf_take(&text);
}

struct message *library_watch_report(struct library_watch *watch, const struct strv *secrets)
{
	SCOPED(library_logs) struct library_logs logs = { 0 };

	if (!watch)
		return NULL;
	ARRAY_EACH(source, watch->sources, ARRAY_LEN(watch->sources)) {
		if (source->pipe)
			read_pipe(source);
		call_log_summarise(&source->log, secrets, &logs);
	}
	ARRAY_EACH(compiler, COMPILERS, ARRAY_LEN(COMPILERS)) {
		SCOPED(strv) struct strv paths = { 0 };

		find_reproducers(watch, compiler, &paths);
		for (size_t i = 0; i < paths.count; i++)
			*ARRAY_PUSH(logs.reproducers.items, logs.reproducers.count) =
				(struct reproducer){ .name = name_reproducer(compiler, paths.items[i], i),
						     .text = read_reproducer(paths.items[i], watch->folder, secrets) };
	}
	return NEW(struct message, .type = MESSAGE_LOGS,
		   .logs = codec_encode(LIBRARY_LOGS_FIELDS, &logs, cJSON_CreateObject()));
}

void library_watch_end(struct library_watch *watch)
{
	if (!watch)
		return;
	ARRAY_EACH(source, watch->sources, ARRAY_LEN(watch->sources)) {
		if (source->pipe)
			output_pipe_close(source->pipe);
		call_log_drop(&source->log);
	}
	free(watch->folder);
	free(watch);
}
