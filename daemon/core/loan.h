/* loan.h - which GPUs a borrower gets, and what is asked meanwhile of those who have them. */
#pragma once

#include "daemon/core/devices.h"

/* How a GPU could be had, from the best way to none. */
enum prospect {
	PROSPECT_FREE,
	PROSPECT_SOON,     /* nobody holds it, but it has yet to be seen idle */
	PROSPECT_OWN,      /* a campaign of the borrower's has it */
	PROSPECT_LENT,     /* another user's has it, with --lend */
	PROSPECT_WITHHELD, /* another campaign or loan has it, until that ends */
	PROSPECT_UNFIT,    /* it is sick or has a stranger on it; campaigns may still probe or share it */
};

/* What a borrower asks about a GPU. Each includes those before it. */
enum recall {
	RECALL_NONE,
	RECALL_WHEN_FREE, /* no campaign takes it */
	RECALL_AT_BOUNDARY,
	RECALL_NOW,
};

struct loan_plan {
	device_set take;     /* all that it wants, or nothing, so that two borrowers never wait for each other */
	device_set recalled; /* those that it will take */
	device_set awaited;  /* while there are too few of those: those withheld, which no campaign may take next */
};

/* `prospects` has an entry for each bit of `eligible`. `recalled` is from the previous plan. */
struct loan_plan loan_plan(const enum prospect *prospects, device_set eligible, int wanted, device_set recalled);
