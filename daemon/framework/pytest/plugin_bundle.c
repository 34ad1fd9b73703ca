#include "daemon/framework/pytest/plugin_bundle.h"

#include "common/embed.h"
#include "common/fs.h"
#include "common/hash.h"
#include "common/json.h"
#include "common/text.h"

/* The modules of the plugin. Each comes after those that it imports. */
/* clang-format off */
#define MODULES(X)                                                                                                     \
	X(text) X(channel) X(terminal) X(records) X(junit) X(cov) X(choices) X(reporters) X(options) X(collection)     \
	X(inductor) X(gpu) X(main_block) X(script) X(pytorch) X(discovery) X(ending) X(survey) X(batch)                \
	X(script_discovery) X(excerpts) X(rewrites) X(mirror) X(extensions) X(backends) X(handlers) X(ranks)        \
	X(lifting) X(skips) X(main)
/* clang-format on */
#define EMBED_MODULE(name) EMBED_FILE(MODULE_##name, "daemon/framework/pytest/campaignd_plugin/" #name ".py");
#define ADD_MODULE(name) json_set_str(sources, "." #name, MODULE_##name);
EMBED_FILE(PACKAGE, "daemon/framework/pytest/campaignd_plugin/__init__.py");
MODULES(EMBED_MODULE)

/*
 * The modules are made from their sources in memory, so nothing is installed. Compiling them is an eighth of a
 * process's start, so the first process leaves the code for the others in the run's temporary folder, under the
 * sources' digest.
 */
static const char BOOTSTRAP[] =
	"import contextlib, marshal, sys\n"
	"if not getattr(sys.flags, 'safe_path', False): del sys.path[0]\n"
	"sources, path, modules = %s, %s + f'-{sys.hexversion}-{sys.flags.optimize}', None\n"
	"with contextlib.suppress(OSError, EOFError, ValueError, TypeError), open(path, 'rb') as file:\n"
	"    modules = marshal.loads(file.read())\n"
	"if not modules:\n"
	"    modules = {name: compile(source, '<campaignd>', 'exec') for name, source in sources.items()}\n"
	"    with contextlib.suppress(OSError), open(path, 'xb') as file: file.write(marshal.dumps(modules))\n"
	"for name, code in modules.items():\n"
	"    module = sys.modules['campaignd_plugin' + name] = type(sys)('campaignd_plugin' + name)\n"
	"    exec(code, vars(module))\n"
	"sys.exit(module.main())\n";

char *plugin_bundle(const char *temporary)
{
	SCOPED(json) cJSON *sources = cJSON_CreateObject();

	json_set_str(sources, "", PACKAGE);
	MODULES(ADD_MODULE)
	SCOPED(str) char *literal = json_text(sources);
	SCOPED(json) cJSON *path =
		cJSON_CreateString(FORMATTED("%s/plugin-%.16s", temporary, sha256_of(literal, strlen(literal)).hex));
	SCOPED(str) char *path_literal = json_text(path);

	return xasprintf(BOOTSTRAP, literal, path_literal);
}
