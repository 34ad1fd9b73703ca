/* plugin.h - the pytest plugin, whose Python sources are embedded in the daemon's binary. */
#pragma once

/* A Python script that loads all of the plugin's modules and then runs pytest with them. The caller frees it. */
char *plugin_bundle(void);
