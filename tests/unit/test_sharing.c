#include "daemon/core/loan.h"
#include "daemon/core/peer_health.h"
#include "tests/unit/unit.h"

static const enum prospect PROSPECTS[] = { PROSPECT_LENT, PROSPECT_OWN, PROSPECT_WITHHELD, PROSPECT_FREE };

TEST(a_loan_takes_free_gpus_first_and_a_colleagues_last)
{
	assert_int_equal(loan_plan(PROSPECTS, 0xf, 1, 0).take, 0x8);
	struct loan_plan two = loan_plan(PROSPECTS, 0xf, 2, 0), three = loan_plan(PROSPECTS, 0xf, 3, 0);

	assert_true(!two.take && two.recalled == 0xa && !two.awaited);
	assert_true(!three.take && three.recalled == 0xb);
}

TEST(a_loan_keeps_to_what_it_recalled_unless_another_is_free)
{
	assert_int_equal(loan_plan(PROSPECTS, 0x3, 1, 0x1).recalled, 0x1);
	assert_int_equal(loan_plan(PROSPECTS, 0xf, 1, 0x1).take, 0x8);
}

TEST(a_loan_that_cannot_begin_stops_no_campaign)
{
	struct loan_plan plan = loan_plan(PROSPECTS, 0xf, 4, 0xb);

	assert_true(!plan.take && !plan.recalled && plan.awaited == 0x4);
	assert_int_equal(loan_plan((enum prospect[]){ PROSPECT_UNFIT }, 0x1, 1, 0).awaited, 0);
}

TEST(a_fence_stands_until_a_later_check_that_can_be_trusted)
{
	struct peer_health plain = { .fenced_at = 100 }, distrusted = { .fenced_at = 100, .distrusted_until = 200 };

	assert_true(peer_health_fence_stands(plain, 99, 150));
	assert_false(peer_health_fence_stands(plain, 101, 150));
	assert_true(peer_health_fence_stands(distrusted, 199, 250));
	assert_false(peer_health_fence_stands(distrusted, 201, 250));
}

TEST(no_word_of_another_user_holds_for_ever)
{
	double now = 1e9;
	struct peer_health future = peer_health_believed(
		(struct peer_health){ .passed_at = now + 5, .fenced_at = now + 5, .distrusted_until = 1e300 }, now);

	assert_true(!future.passed_at && !peer_health_fence_stands(future, 0, now));
	assert_false(peer_health_fence_stands(
		peer_health_believed((struct peer_health){ .passed_at = 0, .fenced_at = now - 1e5 }, now), 0, now));
	assert_true(peer_health_believed(
			    (struct peer_health){ .passed_at = 0, .fenced_at = now, .distrusted_until = 1e300 }, now)
			    .distrusted_until == now + 3600);
}

RUN(CASE(a_loan_takes_free_gpus_first_and_a_colleagues_last),
    CASE(a_loan_keeps_to_what_it_recalled_unless_another_is_free), CASE(a_loan_that_cannot_begin_stops_no_campaign),
    CASE(a_fence_stands_until_a_later_check_that_can_be_trusted), CASE(no_word_of_another_user_holds_for_ever))
