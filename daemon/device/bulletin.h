/* bulletin.h - what a daemon tells the host's other daemons about each GPU. Later versions may only add fields. */
#pragma once

#include "daemon/core/loan.h"
#include "daemon/core/news.h"
#include "proto/codec.h"

/* What a GPU is held for. */
struct tenure {
	long campaign; /* 0 for a loan, or if nothing is known */
	char *name;
	bool lends, is_loan;
	double until; /* the campaign's ETA or the loan's end, by the wall clock; 0 if unknown */
};

struct gpu_bulletin {
	char *bus;
	struct tenure tenure;
	enum recall recall;
	struct health_news health;
	char *problem;
};

struct bulletin {
	LIST_OF(struct gpu_bulletin) gpus;
};

/* The caller frees it. */
char *bulletin_print(const struct bulletin *bulletin);

/* From any text at all. Its strings come out short and printable, and its times believable. */
struct bulletin bulletin_parse(const char *text, double now);

/* NULL if it says nothing of that GPU. */
const struct gpu_bulletin *bulletin_about(const struct bulletin *bulletin, const char *bus);
void bulletin_drop(struct bulletin *bulletin);
