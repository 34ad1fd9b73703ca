/* driver.h - `campaignd drive`, which runs GoogleTest programs or ctest for a worker, as the plugin runs pytest. */
#pragma once

int driver_main(void);
