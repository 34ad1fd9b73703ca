#include "daemon/stacks/stacks.h"

enum { MOST_CRASHES = 64 };

static const char *const ORIGINS[] = { NULL, "system", "interpreter" };

/* clang-format off */
static const struct field FRAME[] = {
	FIELD(struct frame, function), FIELD(struct frame, file), FIELD(struct frame, line), FIELD(struct frame, offset),
	ENUM_FIELD("origin", struct frame, origin, ORIGINS, FRAME_LIBRARY), { 0 }
};
static const struct field STACK[] = {
	FIELD(struct stack, is_main), FIELD(struct stack, wait_channel), FIELD(struct stack, problem),
	LIST_FIELD(struct stack, frames, FRAME), { 0 }
};
static const struct field PROCESS[] = {
	FIELD(struct process_stacks, pid), FIELD(struct process_stacks, depth), FIELD(struct process_stacks, name),
	FIELD(struct process_stacks, has_debug_agent),
	LIST_FIELD(struct process_stacks, native, STACK), LIST_FIELD(struct process_stacks, python, STACK), { 0 }
};
/* clang-format on */

cJSON *process_stacks_encode(const struct process_stacks *process)
{
	return codec_encode(PROCESS, process, cJSON_CreateObject());
}

void process_stacks_drop(struct process_stacks *process)
{
	codec_drop(PROCESS, process);
}

void stacks_add_encoded(struct stacks *stacks, const cJSON *process)
{
	codec_decode(PROCESS, ARRAY_PUSH(stacks->processes.items, stacks->processes.count), process);
}

void stacks_drop(struct stacks *stacks)
{
	ARRAY_EACH(process, stacks->processes.items, stacks->processes.count)
		process_stacks_drop(process);
	free(stacks->processes.items);
	free(stacks->problem);
	*stacks = (struct stacks){ 0 };
}

struct stacks stacks_take(struct stacks *stacks)
{
	struct stacks taken = *stacks;

	*stacks = (struct stacks){ 0 };
	return taken;
}

void stacks_move(struct stacks *from, size_t index, struct stacks *to)
{
	struct process_stacks *moved = &from->processes.items[index];

	*ARRAY_PUSH(to->processes.items, to->processes.count) = *moved;
	memmove(moved, moved + 1, (--from->processes.count - index) * sizeof *moved);
}

void stacks_add_crash(struct stacks *crashes, struct stacks *crash)
{
	SCOPED(stacks) struct stacks dropped = { 0 };
	/* If this crash has no stack, that of an earlier one must not be taken for it. */
	size_t kept = crash->processes.count ? MOST_CRASHES - 1 : 0;

	while (crashes->processes.count > kept)
		stacks_move(crashes, 0, &dropped);
	while (crash->processes.count)
		stacks_move(crash, 0, crashes);
	str_assign(&crashes->problem, crash->problem);
	stacks_drop(crash);
}

struct stacks stacks_view(const struct stacks *stacks, size_t index)
{
	if (index >= stacks->processes.count)
		return (struct stacks){ .problem = stacks->problem };
	return (struct stacks){ .processes = { .items = &stacks->processes.items[index], .count = 1 },
				.problem = stacks->problem };
}

const struct stack *stack_of_main_thread(const struct stack_list *list)
{
	ARRAY_EACH(stack, list->items, list->count)
		if (stack->is_main)
			return stack;
	return NULL;
}

bool stacks_are_alike(const struct stack *a, const struct stack *b)
{
	if (a->frames.count != b->frames.count || !str_equal(a->wait_channel, b->wait_channel) ||
	    !str_equal(a->problem, b->problem))
		return false;
	for (size_t i = 0; i < a->frames.count; i++) {
		const struct frame *left = &a->frames.items[i], *right = &b->frames.items[i];

		if (!str_equal(left->function, right->function) || !str_equal(left->file, right->file) ||
		    left->line != right->line || (!left->function && left->offset != right->offset))
			return false;
	}
	return true;
}
