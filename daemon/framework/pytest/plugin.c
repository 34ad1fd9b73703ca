#include "daemon/framework/pytest/plugin.h"

#include "common/embed.h"
#include "common/json.h"

EMBED_FILE(PACKAGE, "daemon/framework/pytest/campaignd_plugin/__init__.py");
EMBED_FILE(TEXT, "daemon/framework/pytest/campaignd_plugin/text.py");
EMBED_FILE(CHANNEL, "daemon/framework/pytest/campaignd_plugin/channel.py");
EMBED_FILE(TERMINAL, "daemon/framework/pytest/campaignd_plugin/terminal.py");
EMBED_FILE(RECORDS, "daemon/framework/pytest/campaignd_plugin/records.py");
EMBED_FILE(JUNIT, "daemon/framework/pytest/campaignd_plugin/junit.py");
EMBED_FILE(COV, "daemon/framework/pytest/campaignd_plugin/cov.py");
EMBED_FILE(CHOICES, "daemon/framework/pytest/campaignd_plugin/choices.py");
EMBED_FILE(REPORTERS, "daemon/framework/pytest/campaignd_plugin/reporters.py");
EMBED_FILE(OPTIONS, "daemon/framework/pytest/campaignd_plugin/options.py");
EMBED_FILE(COLLECTION, "daemon/framework/pytest/campaignd_plugin/collection.py");
EMBED_FILE(MAIN_BLOCK, "daemon/framework/pytest/campaignd_plugin/main_block.py");
EMBED_FILE(SCRIPT, "daemon/framework/pytest/campaignd_plugin/script.py");
EMBED_FILE(SCRIPT_DISCOVERY, "daemon/framework/pytest/campaignd_plugin/script_discovery.py");
EMBED_FILE(PYTORCH, "daemon/framework/pytest/campaignd_plugin/pytorch.py");
EMBED_FILE(INDUCTOR, "daemon/framework/pytest/campaignd_plugin/inductor.py");
EMBED_FILE(GPU, "daemon/framework/pytest/campaignd_plugin/gpu.py");
EMBED_FILE(MASKS, "daemon/framework/pytest/campaignd_plugin/masks.py");
EMBED_FILE(DISCOVERY, "daemon/framework/pytest/campaignd_plugin/discovery.py");
EMBED_FILE(ENDING, "daemon/framework/pytest/campaignd_plugin/ending.py");
EMBED_FILE(SURVEY, "daemon/framework/pytest/campaignd_plugin/survey.py");
EMBED_FILE(EXCERPTS, "daemon/framework/pytest/campaignd_plugin/excerpts.py");
EMBED_FILE(BATCH, "daemon/framework/pytest/campaignd_plugin/batch.py");
EMBED_FILE(REWRITES, "daemon/framework/pytest/campaignd_plugin/rewrites.py");
EMBED_FILE(MAIN, "daemon/framework/pytest/campaignd_plugin/main.py");

/* The modules are made from their sources in memory, so nothing is installed and no file is left behind. */
static const char BOOTSTRAP[] =
	"import sys\n"
	"if not getattr(sys.flags, 'safe_path', False): del sys.path[0]\n"
	"for name, source in %s.items():\n"
	"    module = sys.modules['campaignd_plugin' + name] = type(sys)('campaignd_plugin' + name)\n"
	"    exec(compile(source, '<campaignd>', 'exec'), vars(module))\n"
	"sys.exit(module.main())\n";

char *plugin_bundle(void)
{
	/* Each module comes after those that it imports. */
	static const char *const modules[][2] = { { "", PACKAGE },
						  { ".text", TEXT },
						  { ".channel", CHANNEL },
						  { ".terminal", TERMINAL },
						  { ".records", RECORDS },
						  { ".junit", JUNIT },
						  { ".cov", COV },
						  { ".choices", CHOICES },
						  { ".reporters", REPORTERS },
						  { ".options", OPTIONS },
						  { ".collection", COLLECTION },
						  { ".inductor", INDUCTOR },
						  { ".masks", MASKS },
						  { ".main_block", MAIN_BLOCK },
						  { ".script", SCRIPT },
						  { ".pytorch", PYTORCH },
						  { ".gpu", GPU },
						  { ".discovery", DISCOVERY },
						  { ".ending", ENDING },
						  { ".survey", SURVEY },
						  { ".batch", BATCH },
						  { ".script_discovery", SCRIPT_DISCOVERY },
						  { ".excerpts", EXCERPTS },
						  { ".rewrites", REWRITES },
						  { ".main", MAIN } };
	SCOPED(json) cJSON *sources = cJSON_CreateObject();

	for (size_t i = 0; i < ARRAY_LEN(modules); i++)
		json_set_str(sources, modules[i][0], modules[i][1]);
	SCOPED(str) char *literal = json_text(sources);

	return xasprintf(BOOTSTRAP, literal);
}
