#include "daemon/framework/pytest/plugin.h"

#include "common/buf.h"
#include "common/embed.h"

EMBED_FILE(PACKAGE, "daemon/framework/pytest/campaignd_plugin/__init__.py");
EMBED_FILE(TEXT, "daemon/framework/pytest/campaignd_plugin/text.py");
EMBED_FILE(CHANNEL, "daemon/framework/pytest/campaignd_plugin/channel.py");
EMBED_FILE(TERMINAL, "daemon/framework/pytest/campaignd_plugin/terminal.py");
EMBED_FILE(OPTIONS, "daemon/framework/pytest/campaignd_plugin/options.py");
EMBED_FILE(COLLECTION, "daemon/framework/pytest/campaignd_plugin/collection.py");
EMBED_FILE(PYTORCH, "daemon/framework/pytest/campaignd_plugin/pytorch.py");
EMBED_FILE(INDUCTOR, "daemon/framework/pytest/campaignd_plugin/inductor.py");
EMBED_FILE(GPU, "daemon/framework/pytest/campaignd_plugin/gpu.py");
EMBED_FILE(DISCOVERY, "daemon/framework/pytest/campaignd_plugin/discovery.py");
EMBED_FILE(ENDING, "daemon/framework/pytest/campaignd_plugin/ending.py");
EMBED_FILE(BATCH, "daemon/framework/pytest/campaignd_plugin/batch.py");
EMBED_FILE(MAIN, "daemon/framework/pytest/campaignd_plugin/main.py");

static char BOOTSTRAP[] = "import sys\n"
			  "if not sys.path[0]: del sys.path[0]\n"
			  "with open(sys.argv[1]) as bundle: parts = bundle.read().split('\\f')\n"
			  "for name, source in zip(parts[::2], parts[1::2]):\n"
			  "    module = sys.modules[name] = type(sys)(name)\n"
			  "    exec(compile(source, '<campaignd>', 'exec'), vars(module))\n"
			  "sys.exit(module.main())";

char *plugin_bundle(void)
{
	/* Each comes after those that it imports. */
	static const char *const modules[][2] = {
		{ "", PACKAGE },           { ".text", TEXT },       { ".channel", CHANNEL },
		{ ".terminal", TERMINAL }, { ".options", OPTIONS }, { ".collection", COLLECTION },
		{ ".pytorch", PYTORCH },   { ".gpu", GPU },         { ".discovery", DISCOVERY },
		{ ".ending", ENDING },     { ".batch", BATCH },     { ".inductor", INDUCTOR },
		{ ".main", MAIN }
	};
	struct buf bundle = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(modules); i++)
		buf_printf(&bundle, "campaignd_plugin%s\f%s\f", modules[i][0], modules[i][1]);
	return buf_take(&bundle);
}

void plugin_argv(struct strv *argv, const char *python)
{
	strv_extend(argv, (char *[]){ (char *)python, "-u", "-c", BOOTSTRAP, NULL });
}
