#include "common/timefmt.h"

#include <time.h>

#include "common/text.h"

static const double LONGEST_DURATION = 10 * 366 * 86400.0;

bool parse_duration(const char *text, double *seconds)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "ms", 0.001 }, { "s", 1 }, { "m", 60 }, { "h", 3600 }, { "d", 86400 } };
	double total = 0, previous_unit = INFINITY;

	do {
		size_t digits = strspn(text, "0123456789."), unit = 0;
		SCOPED(str) char *number = xstrndup(text, digits);
		char *end;
		double value = strtod(number, &end);

		if (!digits || *end)
			return false;
		text += digits;
		if (!*text && isinf(previous_unit)) {
			total = value;
			break;
		}
		while (unit < ARRAY_LEN(units) && !str_starts(text, units[unit].name))
			unit++;
		if (unit == ARRAY_LEN(units) || units[unit].seconds >= previous_unit)
			return false;
		previous_unit = units[unit].seconds;
		total += value * previous_unit;
		text += strlen(units[unit].name);
		text += *text == ' ';
	} while (*text);
	*seconds = total;
	return total <= LONGEST_DURATION;
}

struct short_text format_duration(double seconds)
{
	struct short_text out;
	long whole = lround(fmin(fmax(seconds, 0), 1e12));

	if (seconds < 9.995)
		snprintf(out.text, sizeof out.text, "%gs", round(fmax(seconds, 0) * 100) / 100);
	else if (whole < 60)
		snprintf(out.text, sizeof out.text, "%lds", whole);
	else if (whole < 3600)
		snprintf(out.text, sizeof out.text, "%ldm %02lds", whole / 60, whole % 60);
	else if (whole < 86400)
		snprintf(out.text, sizeof out.text, "%ldh %02ldm", whole / 3600, whole / 60 % 60);
	else
		snprintf(out.text, sizeof out.text, "%ldd %ldh %02ldm", whole / 86400, whole / 3600 % 24,
			 whole / 60 % 60);
	return out;
}

struct short_text format_rfc3339(double epoch)
{
	struct short_text out = { "" };
	long long millis = llround(fmin(fmax(epoch, 0), 2.5e11) * 1000);
	time_t whole = (time_t)(millis / 1000);
	struct tm utc;
	size_t length = strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&whole, &utc));

	if (millis % 1000)
		snprintf(out.text + length, sizeof out.text - length, ".%03dZ", (int)(millis % 1000));
	else
		snprintf(out.text + length, sizeof out.text - length, "Z");
	return out;
}

struct short_text format_size(double bytes)
{
	static const char *const units[] = { "B", "kB", "MB", "GB", "TB" };
	struct short_text out;
	size_t unit = 0;

	for (; bytes >= 1000 && unit + 1 < ARRAY_LEN(units); unit++)
		bytes /= 1000;
	snprintf(out.text, sizeof out.text, "%.*f %s", unit && bytes < 10, bytes, units[unit]);
	return out;
}

static const char *parse_digits(const char *text, int count, int *value)
{
	*value = 0;
	for (; count; count--, text++) {
		if (!isdigit((unsigned char)*text))
			return NULL;
		*value = *value * 10 + (*text - '0');
	}
	return text;
}

const char *parse_clock_time(const char *text, int *second_of_day)
{
	int hour, minute, second = 0;

	text = parse_digits(text, *text && text[1] == ':' ? 1 : 2, &hour);
	if (!text || *text != ':' || !(text = parse_digits(text + 1, 2, &minute)))
		return NULL;
	if (*text == ':' && !(text = parse_digits(text + 1, 2, &second)))
		return NULL;
	*second_of_day = hour * 3600 + minute * 60 + second;
	return minute < 60 && second < 60 && *second_of_day <= 86400 ? text : NULL;
}

static const char *parse_date(const char *text, double *midnight)
{
	int year, month, day;

	if (!(text = parse_digits(text, 4, &year)) || *text != '-' || !(text = parse_digits(text + 1, 2, &month)) ||
	    *text != '-' || !(text = parse_digits(text + 1, 2, &day)))
		return NULL;
	struct tm date = { .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };

	*midnight = (double)timegm(&date);
	/* timegm moves 31 February into March. */
	return year >= 1970 && date.tm_mon == month - 1 && date.tm_mday == day ? text : NULL;
}

bool parse_datetime(const char *text, double *epoch, bool *zoned)
{
	int seconds = 0;

	if (!text || !(text = parse_date(text, epoch)))
		return false;
	if (*text && strchr("Tt ", *text) && !(text = parse_clock_time(text + 1, &seconds)))
		return false;
	*epoch += seconds;
	if (*text == '.') {
		double scale = 0.1;

		for (text++; isdigit((unsigned char)*text); text++, scale /= 10)
			*epoch += scale * (*text - '0');
	}
	*zoned = *text != '\0';
	if (*text == '+' || *text == '-') {
		int sign = *text == '+' ? 1 : -1;

		if (!(text = parse_clock_time(text + 1, &seconds)))
			return false;
		*epoch -= sign * seconds;
	} else if (*text == 'Z' || *text == 'z') {
		text++;
	}
	return !*text;
}
