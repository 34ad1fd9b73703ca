/* driver.h - `campaignd drive`: what the plugin is to pytest, for GoogleTest programs and ctest's entries. */
#pragma once

int driver_main(void);
