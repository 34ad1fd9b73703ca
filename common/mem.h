/*
 * mem.h - allocation that cannot fail, scoped cleanup, and the headers of standard C, which no other file repeats.
 *
 * Running out of memory aborts: the store holds everything that matters, so a restart is the recovery.
 */
#pragma once

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define SCOPED(kind) __attribute__((cleanup(kind##_drop)))

/* Prints the variable arguments that follow the parameter `format` into an array, as far as they fit. */
#define FORMAT_INTO(array, format)                                                                                     \
	do {                                                                                                           \
		va_list args_;                                                                                         \
		va_start(args_, format);                                                                               \
		vsnprintf(array, sizeof(array), format, args_);                                                        \
		va_end(args_);                                                                                         \
	} while (0)

/* Allocates a struct with these designated initialisers. */
#define NEW(type, ...) ((type *)__builtin_memcpy(xcalloc(1, sizeof(type)), &(type){ __VA_ARGS__ }, sizeof(type)))

/* Appends a zeroed element to a heap array and yields its address. Capacity is implied by the count. */
#define ARRAY_PUSH(array, count) ((array) = array_grow(array, count, sizeof *(array)), &(array)[(count)++])

/* Walks an array. An empty one may be NULL, and C forbids adding even 0 to NULL, hence the extra test. */
#define ARRAY_EACH(item, array, count)                                                                                 \
	for (__typeof__(&*(array)) item = (array); (item) && (item) < (array) + (count); (item)++)

#define ARRAY_SORT(array, count, compare) ((count) ? qsort(array, count, sizeof *(array), compare) : (void)0)

/* Orders two numbers as strcmp does two strings. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Walks a list linked through `next`. The body may unlink and free the current element. */
#define LIST_EACH(item, head)                                                                                          \
	for (__typeof__(&*(head)) item = (head), item##_next; (item) && (item##_next = (item)->next, true);            \
	     (item) = item##_next)

#define LIST_APPEND(head, item)                                                                                        \
	do {                                                                                                           \
		__typeof__(head) *link_ = &(head);                                                                     \
		while (*link_)                                                                                         \
			link_ = &(*link_)->next;                                                                       \
		*link_ = (item);                                                                                       \
	} while (0)

#define LIST_UNLINK(head, item)                                                                                        \
	do {                                                                                                           \
		__typeof__(head) *link_ = &(head);                                                                     \
		while (*link_ && *link_ != (item))                                                                     \
			link_ = &(*link_)->next;                                                                       \
		if (*link_)                                                                                            \
			*link_ = (item)->next;                                                                         \
	} while (0)

__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xrealloc(void *old, size_t size);
__attribute__((returns_nonnull)) void *array_grow(void *array, size_t count, size_t size);
__attribute__((returns_nonnull)) char *xstrndup(const char *text, size_t length);
__attribute__((returns_nonnull)) PRINTF_LIKE(1, 2) char *xasprintf(const char *format, ...);

/* Returns NULL for NULL. */
char *xstrdup(const char *text);

/* Frees *target and stores a copy of `text`, which may be NULL or *target. The second stores `text` itself. */
void str_assign(char **target, const char *text);
void str_assign_owned(char **target, char *text);

static inline void str_drop(char **text)
{
	free(*text);
}

/* SCOPED(mem) frees a pointer of any type. */
static inline void mem_drop(void *pointer)
{
	free(*(void **)pointer);
}
