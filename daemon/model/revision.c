#include "daemon/model/revision.h"

const struct field REVISION_FIELDS[] = { FIELD(struct revision, id),
					 FIELD(struct revision, subject),
					 FIELD(struct revision, author),
					 SPARSE_FIELD(struct revision, parents),
					 { 0 } };

void revisions_drop(struct revisions *revisions)
{
	ARRAY_EACH(revision, revisions->items, revisions->count)
		codec_drop(REVISION_FIELDS, revision);
	free(revisions->items);
	*revisions = (struct revisions){ 0 };
}

long revisions_find(const struct revisions *revisions, const char *id)
{
	for (size_t i = 0; i < revisions->count; i++)
		if (str_equal(revisions->items[i].id, id))
			return (long)i;
	return -1;
}
