/* kernels.c - recognises a kernel by its name, and does in C what its instructions would do. */
#include <elf.h>
#include <hsa/amd_hsa_kernel_code.h>
#include <string.h>

#include "tests/rig/rig.h"

static _Atomic bool has_filled;

/* A GPU that returns wrong data flips one bit in the middle of a result. */
static void spoil_if_faulty(uint32_t gpu_id, enum fault fault, void *result, size_t bytes)
{
	if (has_fault(gpu_id, fault))
		((char *)result)[bytes / 2] ^= 1;
}

/* This is the kernel of the built-in check. */
static void smoke(uint32_t gpu_id, const hsa_kernel_dispatch_packet_t *packet)
{
	const struct {
		const uint32_t *in;
		uint32_t *out;
	} *args = packet->kernarg_address;

	for (uint32_t i = 0; i < packet->grid_size_x; i++)
		args->out[i] = args->in[i] * 3 + i;
	spoil_if_faulty(gpu_id, WRONG_DATA, args->out, packet->grid_size_x * sizeof *args->out);
}

/* HIP launches this for hipMemset. */
static void fill_buffer(uint32_t gpu_id, const hsa_kernel_dispatch_packet_t *packet)
{
	const struct {
		char *start;
		const void *pattern;
		uint32_t pattern_units, unit_bytes;
		char *end;
	} *args = packet->kernarg_address;
	size_t pattern_bytes = args->pattern_units * args->unit_bytes;

	for (char *to = args->start; to < args->end; to += pattern_bytes)
		memcpy(to, args->pattern, pattern_bytes);
	spoil_if_faulty(gpu_id, WRONG_FILL, args->start, args->end - args->start);
	has_filled = true;
}

/* HIP launches this for a copy within a GPU, and for a small one to or from the host. */
static void copy_buffer(const hsa_kernel_dispatch_packet_t *packet)
{
	const struct {
		const void *from;
		char *to;
		uint64_t units;
		uint32_t remainder, unit_bytes;
		char *end;
	} *args = packet->kernarg_address;

	memcpy(args->to, args->from, args->end - args->to);
}

/*
 * ROCr, the layer below HIP, copies code to the GPU with kernels of its own. Their arguments say where each phase of
 * the copy starts, and then where the last one ends. There are four phases if both sides are aligned alike, else two.
 */
static void copy_in_phases(const hsa_kernel_dispatch_packet_t *packet)
{
	const struct {
		char *from, *to;
	} *phases = packet->kernarg_address;
	size_t count = (phases[0].to - phases[0].from) % 4 ? 2 : 4;
	size_t bytes = phases[count].from - phases[0].from;

	if (phases[0].to + bytes != phases[count].to)
		unsupported("a kernel of ROCr that is not a copy");
	memcpy(phases[0].to, phases[0].from, bytes);
}

/* A packet points into a loaded ELF image, whose header and dynamic symbols lie on the pages before that address. */
static const char *symbol_at(uint64_t address)
{
	uint64_t base = address - address % PAGE_BYTES;

	while (memcmp(at_address(base), ELFMAG, SELFMAG) != 0)
		base -= PAGE_BYTES;
	const Elf64_Ehdr *header = at_address(base);
	const Elf64_Phdr *segment = at_address(base + header->e_phoff);
	uint64_t tables[DT_NUM] = { 0 };

	while (segment->p_type != PT_DYNAMIC)
		segment++;
	for (const Elf64_Dyn *entry = at_address(base + segment->p_vaddr); entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag < DT_NUM)
			tables[entry->d_tag] = base + entry->d_un.d_ptr;
	const Elf64_Sym *symbols = at_address(tables[DT_SYMTAB]);
	/* The second word of the hash table is the number of symbols. */
	const Elf64_Word *hash = at_address(tables[DT_HASH]);

	for (Elf64_Word i = 0; i < hash[1]; i++)
		if (base + symbols[i].st_value == address)
			return at_address(tables[DT_STRTAB] + symbols[i].st_name);
	unsupported("a kernel without a name");
}

void kernel_run(uint32_t gpu_id, const hsa_kernel_dispatch_packet_t *packet)
{
	const amd_kernel_code_t *descriptor = at_address(packet->kernel_object);

	/* ROCr's kernels are in no ELF image. Only their code follows the descriptor directly. */
	if (descriptor->kernel_code_entry_byte_offset == sizeof *descriptor) {
		copy_in_phases(packet);
		return;
	}
	const char *name = symbol_at(packet->kernel_object);

	if (!strcmp(name, "smoke.kd"))
		smoke(gpu_id, packet);
	else if (!strcmp(name, "__amd_rocclr_fillBufferAligned.kd"))
		fill_buffer(gpu_id, packet);
	else if (!strcmp(name, "__amd_rocclr_copyBuffer.kd"))
		copy_buffer(packet);
	else
		unsupported("the kernel %s", name);
}

bool any_kernel_filled_memory(void)
{
	return has_filled;
}
