/* news.h - what a GPU's health is taken to be, from what several daemons say of it. Times are by the wall clock. */
#pragma once

#include <stdbool.h>

/* Each is 0 if it does not apply. */
struct health_news {
	double passed_at;
	double fenced_at;
	double distrusted_until; /* till then a passed check proves nothing */
};

/* What can be believed of another user's word: nothing from the future, no old fence, and no long distrust. */
struct health_news news_believed(struct health_news said, double now);

/* Whether its fence outlasts a check that anyone passed then. */
bool news_fence_stands(struct health_news news, double passed_at, double now);
