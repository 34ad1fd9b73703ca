#include "tests/sim/windows.h"

#include <math.h>

#include "tests/sim/agenda.h"
#include "tests/sim/chance.h"

static struct window {
	int opens, closes;
} * windows;
static size_t count;

void windows_add(int opens, int closes)
{
	*ARRAY_PUSH(windows, count) = (struct window){ .opens = opens, .closes = closes };
}

bool windows_exist(void)
{
	return count;
}

void windows_to_options(cJSON *options)
{
	for (size_t i = 0; i < count; i++) {
		int opens = windows[i].opens, closes = windows[i].closes;
		SCOPED(str) char *text = xasprintf("%02d:%02d:%02d-%02d:%02d:%02d", opens / 3600, opens / 60 % 60,
						   opens % 60, closes / 3600, closes / 60 % 60, closes % 60);

		json_push_str(json_array_at(options, "window"), text);
	}
}

bool windows_are_open(double time)
{
	for (size_t i = 0; i < count; i++)
		if (fmod(time, DAY) >= windows[i].opens && fmod(time, DAY) < windows[i].closes)
			return true;
	return false;
}

double windows_next_opening(double time)
{
	double midnight = time - fmod(time, DAY);

	for (size_t i = 0; i < count; i++)
		if (midnight + windows[i].opens > time)
			return midnight + windows[i].opens;
	return count ? midnight + DAY + windows[0].opens : INFINITY;
}

double windows_longest(void)
{
	double longest = 0;

	for (size_t i = 0; i < count; i++)
		longest = fmax(longest, windows[i].closes - windows[i].opens);
	return longest;
}

double windows_stop_time(double time)
{
	double midnight = time - fmod(time, DAY);

	ARRAY_EACH(window, windows, count)
		if (time >= midnight + window->opens && time < midnight + window->closes)
			return midnight + window->closes - fmin(40, (window->closes - window->opens) / 8.0);
	return -INFINITY;
}

void windows_generate(void)
{
	for (int left = chance_int(1, 3), time = chance_int(0, 5); left > 0; left--) {
		int closes = time + chance_int(16, 30);

		windows_add(time, closes);
		time = closes + chance_int(3, 10);
	}
}
