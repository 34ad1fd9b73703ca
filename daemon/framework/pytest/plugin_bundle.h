/* plugin_bundle.h - the modules of campaignd_plugin/, which are embedded in the binary, as one script. */
#pragma once

/*
 * Returns a script that loads all of the plugin's modules, and then runs pytest with them. `temporary` is the run's
 * temporary folder. The caller frees it.
 */
char *plugin_bundle(const char *temporary);
