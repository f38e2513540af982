// SPDX-License-Identifier: GPL-2.0
/* The library links this too, so it can use neither libelf nor the C library's I/O. */
#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/lib/inprocess/arch.h"
#include "user/lib/inprocess/program.h"

/* As the kernel has them. */
#define MAX_INTERPRETERS	5
#define FIRST_LINE_SIZE		256

#define GO_NOTE_BUILD_ID	4
#define MAX_NOTES		16

union first_bytes {
	Elf64_Ehdr elf;
	char line[FIRST_LINE_SIZE];
};

static bool is_runnable(int folder, const char *path, struct stat *status)
{
	return !sys(SYS_newfstatat, folder, path, status, AT_EMPTY_PATH) &&
	       S_ISREG(status->st_mode) && (!*path || !sys(SYS_faccessat, folder, path, X_OK));
}

const char *program_find(const char *name, const char *folders, char room[PATH_MAX])
{
	size_t size = strlen(name) + 1;
	struct stat status;

	if (memchr(name, '/', size))
		return name;
	for (const char *at = folders ?: "/bin:/usr/bin", *end;; at = end + 1) {
		size_t length;

		end = strchrnul(at, ':');
		length = end - at;
		if (length + 1 + size <= PATH_MAX) {
			memcpy(room, at, length);
			room[length] = '/';
			memcpy(room + length + !!length, name, size);
			if (is_runnable(AT_FDCWD, room, &status))
				return room;
		}
		if (!*end)
			return "";
	}
}

static bool read_at(long fd, void *bytes, size_t size, u64 offset)
{
	return sys(SYS_pread64, fd, bytes, size, offset) == (long)size;
}

/* Go's runtime takes over the signals, and makes its threads behind the C library's back. */
static bool has_go_note(long fd, const Elf64_Phdr *segment)
{
	u64 align = segment->p_align == 8 ? 8 : 4, at = 0;
	struct {
		Elf64_Nhdr header;
		char name[4];
	} note;

	for (int i = 0; i < MAX_NOTES && at + sizeof(note) <= segment->p_filesz &&
	     read_at(fd, &note, sizeof(note), segment->p_offset + at); i++) {
		if (note.header.n_type == GO_NOTE_BUILD_ID && !memcmp(note.name, "Go", 3))
			return true;
		at = roundup(at + sizeof(note.header) + note.header.n_namesz, align);
		at = roundup(at + note.header.n_descsz, align);
	}
	return false;
}

static bool names_glibc_loader(const char *path)
{
	for (; *path; path++)
		if (!strncmp(path, "/ld-linux", strlen("/ld-linux")))
			return true;
	return false;
}

static bool has_glibc_loader(long fd, const Elf64_Phdr *segment)
{
	char path[FIRST_LINE_SIZE] = "";
	size_t size = MIN(segment->p_filesz, sizeof(path) - 1);

	return read_at(fd, path, size, segment->p_offset + segment->p_filesz - size) &&
	       names_glibc_loader(path);
}

static enum program_obstacle inspect_elf(long fd, const Elf64_Ehdr *elf, const char *path)
{
	/* The loader itself has no loader, and can be run with a program as its argument. */
	enum program_obstacle obstacle = names_glibc_loader(path) ? PROGRAM_FIT : PROGRAM_STATIC;
	Elf64_Phdr segments[16];

	if (elf->e_ident[EI_CLASS] != ELFCLASS64 || elf->e_machine != arch_abi.elf_machine)
		return PROGRAM_FOREIGN;
	for (size_t i = 0; i < elf->e_phnum; i++) {
		const Elf64_Phdr *segment = &segments[i % ARRAY_SIZE(segments)];
		size_t size = MIN(elf->e_phnum - i, ARRAY_SIZE(segments)) * sizeof(*segment);

		if (segment == segments &&
		    !read_at(fd, segments, size, elf->e_phoff + i * sizeof(*segment)))
			return PROGRAM_FIT;
		if (segment->p_type == PT_INTERP)
			obstacle = has_glibc_loader(fd, segment) ? PROGRAM_FIT : PROGRAM_OTHER_LIBC;
		else if (segment->p_type == PT_NOTE && has_go_note(fd, segment))
			return PROGRAM_GO;
	}
	return obstacle;
}

/* The loader then ignores LD_PRELOAD. */
static bool gains_privilege(long fd, const struct stat *status)
{
	long user = sys(SYS_getuid);

	return (status->st_mode & S_ISUID && status->st_uid != user) ||
	       (status->st_mode & S_ISGID && status->st_gid != sys(SYS_getgid)) ||
	       (user && sys(SYS_fgetxattr, fd, "security.capability", NULL, 0) > 0);
}

/* Ends the name in place. */
static const char *interpreter_in(char *line)
{
	char *name = line + strlen("#!"), *end;

	while (*name == ' ' || *name == '\t')
		name++;
	for (end = name; (u8)*end > ' ';)
		end++;
	*end = '\0';
	return name;
}

enum program_obstacle program_inspect(int folder, const char *path)
{
	enum program_obstacle obstacle = PROGRAM_FIT;
	union first_bytes first[2];
	struct stat status;

	for (int depth = 0; depth < MAX_INTERPRETERS; depth++) {
		union first_bytes *start = &first[depth % 2];
		long fd;

		if (!is_runnable(folder, path, &status))
			return PROGRAM_ABSENT;
		fd = *path ? sys(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC) : folder;
		*start = (union first_bytes){ .line = "" };
		sys(SYS_pread64, fd, start, sizeof(*start) - 1, 0);
		if (start->line[0] != '#' && gains_privilege(fd, &status))
			obstacle = PROGRAM_PRIVILEGED;
		else if (!memcmp(start, ELFMAG, SELFMAG))
			obstacle = inspect_elf(fd, &start->elf, path);
		if (*path && fd >= 0)
			sys(SYS_close, fd);
		if (memcmp(start, "#!", 2) != 0)
			break;
		path = interpreter_in(start->line);
		folder = AT_FDCWD;
	}
	return obstacle;
}
