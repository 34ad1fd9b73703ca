#include "daemon/stacks/unwind.h"

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <sys/auxv.h>

#include "common/index.h"
#include "common/regex.h"
#include "daemon/stacks/crash.h"

enum { MOST_FRAMES = 400, LONGEST_NAME = 200 };

/* Names are cached, since a look-up walks a library's whole symbol table and all ranks have the same frames. */
static struct string_index name_numbers;
static struct strv names;

struct unwinder {
	const struct snapshot *snapshot;
	const struct thread_snapshot *thread;
	uint64_t addresses[MOST_FRAMES];
	size_t count, interrupted; /* the outermost frame that a signal interrupted, or 0 */
	struct python_runtime python;
	bool has_debug_agent;
};

/* libstdc++ is loaded only here. This binary also checks GPUs, and a HIP runtime may need a newer libstdc++. */
static char *demangle(const char *symbol)
{
	static char *(*cxa_demangle)(const char *symbol, char *buffer, size_t *length, int *status);

	if (!cxa_demangle)
		*(void **)&cxa_demangle = dlsym(dlopen("libstdc++.so.6", RTLD_LAZY), "__cxa_demangle");
	return cxa_demangle ? cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
}

/* PyTorch's elementwise kernels all run in one wrapper, so it is named after the lambda in its template arguments. */
static void unwrap_callback(struct buf *name, const char *full)
{
	SCOPED(regex) struct regex *owner = regex_of(
		"(?:\\w+::|\\(anonymous namespace\\)::)*\\w+(?:<[^<>]*>)?(\\((?:[^()]++|(?1))*\\))::\\{lambda");
	SCOPED(str) char *lambda =
		strstr(full, "::callback_fn<") && regex_search(owner, full) ? regex_group(owner, full, 0) : NULL;

	if (!lambda)
		return;
	buf_truncate(name, 0);
	buf_printf(name, "%s}", lambda);
}

/* The name as it is shown: without parameters, template arguments or return type. */
static char *demangled_name(const char *symbol)
{
	static const char *const omitted[] = {
		"\\(anonymous namespace\\)::|\\[abi:\\w+\\]| \\[clone [^\\]]*\\]",
		"operator(?:<<=?|<=>|<=|<|\\(\\))(*SKIP)(*FAIL)|(<(?:[^<>]++|(?1))*>)|(\\((?:[^()]++|(?2))*\\))",
		"\\{lambda\\K#\\d+| (?:const\\b|&+)",
		"^.*(?<!operator) (?=\\S)",
	};
	SCOPED(str) char *bare = xstrndup(symbol, strcspn(symbol, "@."));
	SCOPED(str) char *full = str_starts(bare, "_Z") ? demangle(bare) : NULL;
	SCOPED(buf) struct buf name = { 0 };
	char shown[LONGEST_NAME];

	buf_puts(&name, full ? full : bare);
	if (full)
		unwrap_callback(&name, full);
	for (size_t i = 0; full && i < ARRAY_LEN(omitted); i++) {
		SCOPED(regex) struct regex *pattern = regex_of(omitted[i]);

		regex_replace(pattern, &name, "");
	}
	str_copy(shown, sizeof shown, buf_str(&name));
	return xstrdup(str_trim(shown));
}

static Elf *elf_of_copy(const void *bytes, size_t size)
{
	return elf_memory(memcpy(xcalloc(1, size), bytes, size), size);
}

/* libdw would read the vDSO and the catcher from /proc/PID/mem, which the helper may not open. Our copies are equal. */
static int find_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, char **path, Elf **elf)
{
	const Elf64_Ehdr *vdso = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR); /* NOLINT(performance-no-int-to-ptr) */
	size_t size;
	const char *catcher = crash_catcher(&size);

	if (str_starts(name, "[vdso") && vdso)
		*elf = elf_of_copy(vdso, vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize);
	else if (str_starts(name, "/memfd:" CRASH_CATCHER_NAME))
		*elf = elf_of_copy(catcher, size);
	else
		return dwfl_linux_proc_find_elf(module, data, name, base, path, elf);
	return -1;
}

/* libdw's default search could contact a debuginfod server. */
static int find_no_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, const char *path,
			     const char *link, GElf_Word checksum, char **found)
{
	return -1;
}

static pid_t list_no_threads(Dwfl *dwfl, void *unwinder, void **thread)
{
	return 0;
}

static bool get_thread(Dwfl *dwfl, pid_t id, void *unwinder, void **thread)
{
	*thread = unwinder;
	return true;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
	const struct unwinder *unwinder = context;
	const struct thread_snapshot *thread = unwinder->thread;
	uint64_t at = address - thread->sp;

	if (at >= thread->stack.len || thread->stack.len - at < sizeof *word)
		return snapshot_read(unwinder->snapshot, address, word, sizeof *word);
	memcpy(word, thread->stack.data + at, sizeof *word);
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
	const struct thread_snapshot *snapshot = ((const struct unwinder *)context)->thread;

	return dwfl_thread_state_registers(thread, 0, snapshot->register_count, snapshot->registers);
}

static int add_address(Dwfl_Frame *frame, void *context)
{
	struct unwinder *unwinder = context;
	Dwarf_Addr address;
	bool is_exact;

	if (!dwfl_frame_pc(frame, &address, &is_exact))
		return DWARF_CB_ABORT;
	if (is_exact)
		unwinder->interrupted = unwinder->count;
	/* A return address may already be in the next function. */
	unwinder->addresses[unwinder->count++] = address - !is_exact;
	return unwinder->count < MOST_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static const char *function_at(Dwfl_Module *module, const char *path, uint64_t address, long offset)
{
	SCOPED(str) char *key = xasprintf("%ld%s", offset, path);
	size_t *number = string_index_at(&name_numbers, key);

	if (!*number) {
		GElf_Off within;
		GElf_Sym symbol;
		const char *found = dwfl_module_addrinfo(module, address, &within, &symbol, NULL, NULL, NULL);

		strv_push_owned(&names, found && within < symbol.st_size ? demangled_name(found) : xstrdup(""));
		*number = names.count;
	}
	return str_or(names.items[*number - 1], NULL);
}

static enum frame_origin origin_of(const char *path, const char *function)
{
	static struct regex *system;

	if (!system)
		system = regex_of("^\\[vdso|^/memfd:" CRASH_CATCHER_NAME
				  "|/lib-dynload/|/(?:ld-linux[^/]*|lib(?:c|m|dl|rt|"
				  "pthread|stdc\\+\\+|c\\+\\+(?:abi)?|gcc_s|ffi|[a-z]*san)(?:-[\\w.]+)?\\.so[^/]*)$");
	if (python_minor_version(path))
		return FRAME_INTERPRETER;
	return regex_search(system, path) || str_starts(function, "std::") || str_starts(function, "__gnu_cxx::")
		       ? FRAME_SYSTEM
		       : FRAME_LIBRARY;
}

static struct frame frame_at(Dwfl *dwfl, uint64_t address)
{
	Dwfl_Module *module = dwfl_addrmodule(dwfl, address);
	Dwarf_Addr start = 0;
	const char *path = module ? dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL) : NULL;

	if (!path)
		return (struct frame){ .file = xstrdup("no library"), .origin = FRAME_SYSTEM };
	long offset = (long)(address - start);
	const char *function = function_at(module, path, address, offset);

	return (struct frame){ .function = xstrdup(function),
			       .file = xstrdup(*path == '/' ? strrchr(path, '/') + 1 : "vdso"),
			       .offset = offset,
			       .origin = origin_of(path, function) };
}

static void unwind_thread(Dwfl *dwfl, struct unwinder *unwinder, bool from_fault, struct stack *stack)
{
	const struct thread_snapshot *thread = unwinder->thread;

	*stack = (struct stack){ .is_main = thread->id == unwinder->snapshot->pid,
				 .wait_channel = xstrdup(thread->wait_channel),
				 .problem = xstrdup(thread->problem) };
	if (thread->wait_channel || thread->problem)
		return;
	unwinder->count = unwinder->interrupted = 0;
	dwfl_getthread_frames(dwfl, thread->id, add_address, unwinder);
	if (!unwinder->count)
		stack->problem = xasprintf("it cannot be unwound (%s)", dwfl_errmsg(-1));
	for (size_t i = from_fault ? unwinder->interrupted : 0; i < unwinder->count; i++)
		*ARRAY_PUSH(stack->frames.items, stack->frames.count) = frame_at(dwfl, unwinder->addresses[i]);
}

/* Notes whether this library is ROCm's debug agent, or the Python interpreter. */
static int examine_module(Dwfl_Module *module, void **data, const char *path, Dwarf_Addr start, void *context)
{
	struct unwinder *unwinder = context;
	int minor = unwinder->python.address ? 0 : python_minor_version(path);

	unwinder->has_debug_agent |= strstr(path, "/librocm-debug-agent") != NULL;
	for (int i = minor ? dwfl_module_getsymtab(module) : 0; --i > 0;) {
		GElf_Sym symbol;
		GElf_Addr address;

		if (str_equal(dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL), "_PyRuntime") &&
		    symbol.st_shndx != SHN_UNDEF)
			unwinder->python = (struct python_runtime){ address, minor };
	}
	return DWARF_CB_OK;
}

void unwind_process(const struct snapshot *snapshot, bool from_fault, struct process_stacks *out)
{
	static const Dwfl_Callbacks files = { .find_elf = find_elf, .find_debuginfo = find_no_debuginfo };
	static const Dwfl_Thread_Callbacks threads = { .next_thread = list_no_threads,
						       .get_thread = get_thread,
						       .memory_read = read_word,
						       .set_initial_registers = set_registers };
	struct unwinder unwinder = { .snapshot = snapshot };
	Dwfl *dwfl = dwfl_begin(&files);

	dwfl_linux_proc_report(dwfl, snapshot->pid);
	dwfl_report_end(dwfl, NULL, NULL);
	dwfl_getmodules(dwfl, examine_module, &unwinder, 0);
	python_read_stacks(snapshot, unwinder.python, &out->python);
	out->has_debug_agent = unwinder.has_debug_agent;
	dwfl_attach_state(dwfl, NULL, snapshot->pid, &threads, &unwinder);
	for (size_t i = 0; i < snapshot->thread_count; i++) {
		unwinder.thread = &snapshot->threads[i];
		unwind_thread(dwfl, &unwinder, from_fault, ARRAY_PUSH(out->native.items, out->native.count));
	}
	dwfl_end(dwfl);
}
