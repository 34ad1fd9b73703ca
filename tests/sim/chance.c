#include "tests/sim/chance.h"

#include <math.h>

static uint64_t state;

void chance_seed(uint64_t seed)
{
	state = seed;
	state = chance_bits();
}

/* SplitMix64. */
uint64_t chance_bits(void)
{
	uint64_t bits = state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

static double fraction(void)
{
	return (double)(chance_bits() >> 11) * 0x1p-53;
}

bool chance(double probability)
{
	return fraction() < probability;
}

int chance_int(int low, int high)
{
	return low + (int)(chance_bits() % (uint64_t)(high - low + 1));
}

double chance_seconds(double low, double high)
{
	return low * pow(high / low, fraction());
}
