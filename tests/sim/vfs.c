#include "tests/sim/vfs.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <string.h>
#include <unistd.h>

#include "common/buf.h"
#include "common/text.h"
#include "tests/sim/agenda.h"
#include "tests/sim/chance.h"
#include "tests/sim/disk.h"

enum { WRITE_LOCK = 0, MOST_REGIONS = 64 };

/* A file's `undo` holds what unsynced writes have overwritten. Each piece is the old bytes, followed by this struct. */
struct overwritten {
	size_t offset, length;
};

struct file {
	bool exists;
	struct buf bytes, undo;
	size_t synced_length;
};

struct handle {
	sqlite3_file base;
	struct file *file;
	struct file temporary; /* `file` points here for a nameless file, such as a large sort's. */
	int lock;
	unsigned shared, exclusive; /* A bit for each lock of the shared memory. */
};

static struct file database, wal, journal;
static void (*sync_hook)(bool is_done);
static long commits;
static bool has_written;

static struct shared {
	void *regions[MOST_REGIONS];
	int readers[SQLITE_SHM_NLOCK], open_locks;
	unsigned exclusive;
} shared;

static struct file *file_named(const char *path)
{
	return str_ends(path, "-wal") ? &wal : str_ends(path, "-journal") ? &journal : &database;
}

static void set_length(struct file *file, size_t length)
{
	static const char zeros[4096];

	while (file->bytes.len < length)
		buf_add(&file->bytes, zeros, sizeof zeros);
	buf_truncate(&file->bytes, length);
}

static void keep_for_undo(struct file *file, size_t offset, size_t end)
{
	end = end < file->synced_length ? end : file->synced_length;
	end = end < file->bytes.len ? end : file->bytes.len;
	if (offset >= end)
		return;
	buf_add(&file->undo, file->bytes.data + offset, end - offset);
	buf_add(&file->undo, &(struct overwritten){ .offset = offset, .length = end - offset },
		sizeof(struct overwritten));
}

static void make_durable(struct file *file)
{
	file->synced_length = file->bytes.len;
	buf_truncate(&file->undo, 0);
}

static void undo_unsynced(struct file *file)
{
	struct overwritten part;

	set_length(file, file->synced_length);
	for (size_t end = file->undo.len; end; end -= sizeof part + part.length) {
		memcpy(&part, file->undo.data + end - sizeof part, sizeof part);
		memcpy(file->bytes.data + part.offset, file->undo.data + end - sizeof part - part.length, part.length);
	}
}

void vfs_reset(bool loses_power)
{
	struct file *files[] = { &database, &wal, &journal };

	for (size_t i = 0; i < ARRAY_LEN(files); i++) {
		if (loses_power)
			undo_unsynced(files[i]);
		make_durable(files[i]);
	}
	for (size_t i = 0; i < MOST_REGIONS; i++)
		free(shared.regions[i]);
	shared = (struct shared){ 0 };
	commits++;
}

long vfs_commit_count(void)
{
	return commits;
}

bool vfs_is_write_locked(void)
{
	return shared.exclusive & 1U << WRITE_LOCK;
}

static int file_read(sqlite3_file *base, void *out, int length, sqlite3_int64 offset)
{
	const struct buf *bytes = &((struct handle *)base)->file->bytes;

	if ((size_t)offset + length <= bytes->len) {
		memcpy(out, bytes->data + offset, length);
		return SQLITE_OK;
	}
	memset(out, 0, length);
	if ((size_t)offset < bytes->len)
		memcpy(out, bytes->data + offset, bytes->len - offset);
	return SQLITE_IOERR_SHORT_READ;
}

static int file_write(sqlite3_file *base, const void *bytes, int length, sqlite3_int64 offset)
{
	struct file *file = ((struct handle *)base)->file;
	size_t end = (size_t)offset + length;

	if (end > file->bytes.len && disk_has(DISK_FULL))
		return SQLITE_FULL;
	keep_for_undo(file, offset, end);
	if (end > file->bytes.len)
		set_length(file, end);
	memcpy(file->bytes.data + offset, bytes, length);
	has_written = true;
	return SQLITE_OK;
}

static int file_truncate(sqlite3_file *base, sqlite3_int64 length)
{
	struct file *file = ((struct handle *)base)->file;

	keep_for_undo(file, length, file->bytes.len);
	set_length(file, length);
	return SQLITE_OK;
}

static int file_sync(sqlite3_file *base, int flags)
{
	sync_hook(false);
	make_durable(((struct handle *)base)->file);
	clock_spend(chance_seconds(1e-4, 3e-3));
	sync_hook(true);
	return SQLITE_OK;
}

static int file_size(sqlite3_file *base, sqlite3_int64 *size)
{
	*size = (sqlite3_int64)((struct handle *)base)->file->bytes.len;
	return SQLITE_OK;
}

/* With a write-ahead log, these locks only tell a closing connection whether it is the last. */
static int file_lock(sqlite3_file *base, int level)
{
	struct handle *handle = (struct handle *)base;

	if (level == SQLITE_LOCK_EXCLUSIVE && shared.open_locks > 1)
		return SQLITE_BUSY;
	shared.open_locks += (level != SQLITE_LOCK_NONE) - (handle->lock != SQLITE_LOCK_NONE);
	handle->lock = level;
	return SQLITE_OK;
}

static int file_close(sqlite3_file *base)
{
	buf_drop(&((struct handle *)base)->temporary.bytes);
	return file_lock(base, SQLITE_LOCK_NONE);
}

static int file_is_reserved(sqlite3_file *base, int *is_reserved)
{
	*is_reserved = false;
	return SQLITE_OK;
}

static int file_control(sqlite3_file *base, int operation, void *argument)
{
	return SQLITE_NOTFOUND;
}

static int file_sector_size(sqlite3_file *base)
{
	return 4096;
}

static int file_traits(sqlite3_file *base)
{
	return SQLITE_IOCAP_POWERSAFE_OVERWRITE;
}

static int shm_map(sqlite3_file *base, int region, int size, int extend, void volatile **out)
{
	if (region >= MOST_REGIONS)
		return SQLITE_IOERR_SHMSIZE;
	if (!shared.regions[region] && extend)
		shared.regions[region] = xcalloc(1, size);
	*out = shared.regions[region];
	return SQLITE_OK;
}

static void shm_unlock(struct handle *handle, unsigned locks)
{
	if (handle->exclusive & locks & 1U << WRITE_LOCK) {
		if (has_written)
			commits++;
		has_written = false;
	}
	for (int i = 0; i < SQLITE_SHM_NLOCK; i++)
		shared.readers[i] -= (int)((handle->shared & locks) >> i & 1);
	shared.exclusive &= ~(handle->exclusive & locks);
	handle->shared &= ~locks;
	handle->exclusive &= ~locks;
}

static int shm_lock(sqlite3_file *base, int first, int count, int flags)
{
	struct handle *handle = (struct handle *)base;
	unsigned locks = ((1U << count) - 1) << first;

	shm_unlock(handle, locks);
	if (flags & SQLITE_SHM_UNLOCK)
		return SQLITE_OK;
	if (shared.exclusive & locks || (first == WRITE_LOCK && (disk_has(BRIEF_LOCK) || disk_has(LONG_LOCK))))
		return SQLITE_BUSY;
	if (flags & SQLITE_SHM_SHARED) {
		shared.readers[first]++;
		handle->shared |= locks;
		return SQLITE_OK;
	}
	for (int i = first; i < first + count; i++)
		if (shared.readers[i])
			return SQLITE_BUSY;
	shared.exclusive |= locks;
	handle->exclusive |= locks;
	return SQLITE_OK;
}

static void shm_barrier(sqlite3_file *base)
{
}

static int shm_unmap(sqlite3_file *base, int deletes)
{
	shm_unlock((struct handle *)base, ~0U);
	for (size_t i = 0; deletes && i < MOST_REGIONS; i++) {
		free(shared.regions[i]);
		shared.regions[i] = NULL;
	}
	return SQLITE_OK;
}

static int vfs_open(sqlite3_vfs *vfs, const char *path, sqlite3_file *base, int flags, int *out_flags)
{
	static const sqlite3_io_methods methods = { .iVersion = 2,
						    .xClose = file_close,
						    .xRead = file_read,
						    .xWrite = file_write,
						    .xTruncate = file_truncate,
						    .xSync = file_sync,
						    .xFileSize = file_size,
						    .xLock = file_lock,
						    .xUnlock = file_lock,
						    .xCheckReservedLock = file_is_reserved,
						    .xFileControl = file_control,
						    .xSectorSize = file_sector_size,
						    .xDeviceCharacteristics = file_traits,
						    .xShmMap = shm_map,
						    .xShmLock = shm_lock,
						    .xShmBarrier = shm_barrier,
						    .xShmUnmap = shm_unmap };
	struct handle *handle = (struct handle *)base;
	struct file *file = path ? file_named(path) : &handle->temporary;

	*handle = (struct handle){ .file = file };
	if (!file->exists && !(flags & SQLITE_OPEN_CREATE))
		return SQLITE_CANTOPEN;
	/* The daemon checks with stat() whether its store exists, so an empty file must be in the real folder. */
	if (path && file == &database && !file->exists)
		close(open(path, O_WRONLY | O_CREAT, 0600));
	file->exists = true;
	base->pMethods = &methods;
	if (out_flags)
		*out_flags = flags;
	return SQLITE_OK;
}

static int vfs_delete(sqlite3_vfs *vfs, const char *path, int syncs)
{
	struct file *file = file_named(path);

	file->exists = false;
	set_length(file, 0);
	make_durable(file);
	return SQLITE_OK;
}

static int vfs_access(sqlite3_vfs *vfs, const char *path, int flags, int *exists)
{
	*exists = file_named(path)->bytes.len > 0;
	return SQLITE_OK;
}

static int vfs_random(sqlite3_vfs *vfs, int length, char *out)
{
	for (int i = 0; i < length; i++)
		out[i] = (char)chance_bits();
	return length;
}

static int vfs_sleep(sqlite3_vfs *vfs, int microseconds)
{
	clock_spend(microseconds / 1e6);
	return microseconds;
}

void vfs_register(void (*at_sync)(bool is_done))
{
	static sqlite3_vfs vfs;

	sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	vfs = *sqlite3_vfs_find(NULL);
	vfs.zName = "simulated";
	vfs.szOsFile = sizeof(struct handle);
	vfs.xOpen = vfs_open;
	vfs.xDelete = vfs_delete;
	vfs.xAccess = vfs_access;
	vfs.xRandomness = vfs_random;
	vfs.xSleep = vfs_sleep;
	sync_hook = at_sync;
	sqlite3_vfs_register(&vfs, true);
}
