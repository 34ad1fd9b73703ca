#include "daemon/stacks/catcher/gtest_state.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FARTHEST_CALLER = 16 << 10, LAST_PART_TYPE = 3 };

/* Returns the symbol's address within the file, or 0. */
static ElfW(Addr) find_in_file(const char *file, size_t size, const char *name)
{
	const ElfW(Ehdr) *header = (const void *)file;

	if (size < sizeof *header || header->e_shoff + header->e_shnum * sizeof(ElfW(Shdr)) > size)
		return 0;
	const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);

	for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
		if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum)
			continue;
		const ElfW(Sym) *symbols = (const void *)(file + table->sh_offset);
		const char *names = file + sections[table->sh_link].sh_offset;

		for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++)
			if (symbols[i].st_shndx != SHN_UNDEF && !strcmp(names + symbols[i].st_name, name))
				return symbols[i].st_value;
	}
	return 0;
}

void *gtest_find_symbol(const void *near, const char *name)
{
	void *exported = dlsym(RTLD_DEFAULT, name);
	struct link_map *loaded;
	Dl_info ignored;

	dlerror(); /* The program must not find an error of ours there. */
	if (exported || !dladdr1(near, &ignored, (void **)&loaded, RTLD_DL_LINKMAP))
		return exported;
	int fd = open(*loaded->l_name ? loaded->l_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return NULL;
	size_t size = (size_t)lseek(fd, 0, SEEK_END);
	char *file = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	close(fd);
	if (file == MAP_FAILED)
		return NULL;
	ElfW(Addr) address = find_in_file(file, size, name);

	munmap(file, size);
	return address ? (void *)(loaded->l_addr + address) : NULL; /* NOLINT(performance-no-int-to-ptr) */
}

/* testing::TestPartResult with libstdc++'s strings. It has been so in every release from 1.8 to 1.18. */
struct part_result {
	int type;
	struct text {
		const char *bytes;
		size_t length;
		char inline_bytes[16];
	} file;
	int line;
	struct text summary, message;
};

/* The length that a field of the event had before it was encoded. */
static size_t decoded_length(const char *field, const char *end)
{
	size_t length = 0;

	for (; field < end && *field != '&' && *field != '\n'; field += *field == '%' ? 3 : 1)
		length++;
	return length;
}

static const char *field_of(const char *event, size_t length, const char *key)
{
	const char *at = memmem(event, length, key, strlen(key));

	return at ? at + strlen(key) : NULL;
}

/* Returns NULL if this thread is running on a stack that the program has allocated itself. */
static const char *end_of_stack(const char *here)
{
	static __thread void *start;
	static __thread size_t size;
	pthread_attr_t attributes;

	if (!size && pthread_getattr_np(pthread_self(), &attributes) == 0) {
		pthread_attr_getstack(&attributes, &start, &size);
		pthread_attr_destroy(&attributes);
	}
	return here >= (char *)start && here < (char *)start + size ? (char *)start + size : NULL;
}

/*
 * The stream reports a skip and a failure alike, and a main() may have removed the printer that tells them apart. The
 * result itself is a local variable of one of our callers, and is recognised by its line and the lengths of its texts.
 * With another C++ library nothing matches, and the driver goes by what is printed.
 */
int gtest_part_type(const char *event, size_t length)
{
	const char *here = __builtin_frame_address(0), *end = end_of_stack(here);
	const char *file = field_of(event, length, "&file="), *number = field_of(event, length, "&line=");
	const char *message = field_of(event, length, "&message=");

	if (!end || !file || !number || !message)
		return -1;
	size_t file_length = decoded_length(file, event + length);
	size_t message_length = decoded_length(message, event + length);
	long line = strtol(number, NULL, 10);
	struct part_result part;

	for (const char *at = here; at + sizeof part <= end && at < here + FARTHEST_CALLER; at += sizeof(void *)) {
		memcpy(&part, at, sizeof part);
		if (part.line == line && part.file.length == file_length && part.message.length == message_length &&
		    part.summary.length <= message_length && part.file.bytes && part.message.bytes && part.type >= 0 &&
		    part.type <= LAST_PART_TYPE)
			return part.type;
	}
	return -1;
}
