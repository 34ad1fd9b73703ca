#include "daemon/gpu/symbols.h"

#include <dlfcn.h>

#include "common/text.h"

int symbols_bind(void *library, const char *const *names, void *table, struct err *e)
{
	for (size_t i = 0; names[i]; i++) {
		void *function = dlsym(library, names[i]);

		if (!function)
			return err_system(e, "the runtime has no %s", names[i]);
		memcpy((char *)table + i * sizeof function, &function, sizeof function);
	}
	return 0;
}

void *symbols_open(const char *path, const char *const *fallbacks, struct err *e)
{
	const char *const *candidates = path ? (const char *[]){ path, NULL } : fallbacks;

	for (size_t i = 0; candidates[i]; i++) {
		void *library = dlopen(candidates[i], RTLD_NOW | RTLD_GLOBAL);

		if (library)
			return library;
		if (!i)
			err_format(e, ERR_SYSTEM, "%s", str_or(dlerror(), candidates[i]));
	}
	return NULL;
}
