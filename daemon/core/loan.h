/* loan.h - which GPUs a borrower gets, and what is asked meanwhile of those who have them. */
#pragma once

#include "daemon/core/devices.h"

/* How a GPU could be had, from the best way to none. */
enum prospect {
	PROSPECT_FREE,
	PROSPECT_SOON,     /* Nobody holds it, but no scan has shown it idle yet. */
	PROSPECT_OWN,      /* One of the borrower's campaigns holds it. */
	PROSPECT_LENT,     /* Another user's campaign holds it, and has --lend. */
	PROSPECT_WITHHELD, /* Another campaign or loan holds it, and will not give it up. */
	PROSPECT_UNFIT,    /* It is faulty or has a foreign process on it. Campaigns may still probe or share it. */
};

/* What a borrower asks of a GPU's holder. Each level includes those before it. */
enum recall {
	RECALL_NONE,
	RECALL_WHEN_FREE, /* No campaign may take it next. */
	RECALL_AT_BOUNDARY,
	RECALL_NOW,
};

struct loan_plan {
	device_set take;     /* all that it wants, or nothing, so that two borrowers never wait for each other */
	device_set recalled; /* the GPUs that it will take once they are free */
	device_set awaited;  /* if too few can be recalled: the withheld ones, which no campaign may take next */
};

/* `prospects` has an entry for each bit of `eligible`. `recalled` is from the previous plan. */
struct loan_plan loan_plan(const enum prospect *prospects, device_set eligible, int wanted, device_set recalled);
