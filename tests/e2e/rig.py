"""GPUs on which the real HIP runtime runs, through the stand-in for the kernel driver in tests/rig."""

import os

from harness import DOUBLES

ROCM = os.environ.get("CAMPAIGN_TEST_ROCM")
# These two agree with tests/rig/rig.h and tests/rig/faults.c.
FIRST_GPU_ID = 7000
FAULTS = {
    "wrong": "one bit is flipped in the result of the check's kernel",
    "wrongfill": "one bit is flipped in the result of hipMemset",
    "fault": "a kernel touches memory that is not mapped",
    "reset": "the driver resets the GPU under a kernel",
    "hang": "no kernel ends until the fault is cleared",
    "full": "no GPU memory can be allocated",
    "latefull": "memory runs out after a process's first hipMemset, so that the check cannot load its kernel",
}
TOPOLOGY = "sys/class/kfd/kfd/topology"
# Bits of a GPU's "capability": the kind of its doorbells, and whether it has shared virtual memory and ECC.
DOORBELLS_64_BIT, SVM_API, SRAM_ECC = 2 << 12, 1 << 27, 1 << 26


class Rig:
    """The daemon and the runtime read the same tree. A process needs the variables of `env` to run on these GPUs."""

    def __init__(self, sysroot):
        self.root = sysroot.resolve()
        self.count = 0
        self.env = {"LD_PRELOAD": str(DOUBLES / "rig.so"), "CAMPAIGN_RIG": str(self.root), "ROCM_PATH": ROCM}
        self.options = [word for name, value in self.env.items() for word in ("--env", f"{name}={value}")]
        for folder in "faults", "sys/class/kfd/kfd/proc":
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        self.put("dev/kfd", "")
        self.put(f"{TOPOLOGY}/generation_id", "1\n")
        self.put_properties("system_properties", platform_oem=0, platform_id=0, platform_rev=0)
        self.describe_cpu()

    def add_gpus(self, *versions):
        """Each version is a gfx_target_version, such as 90402 for gfx942."""
        for version in versions:
            self.describe_gpu(self.count, version)
            self.count += 1
        self.describe_cpu()

    def set_fault(self, gpu, kind):
        self.fault_file(gpu, kind).touch()

    def clear_fault(self, gpu, kind):
        self.fault_file(gpu, kind).unlink()

    def fault_file(self, gpu, kind):
        assert kind in FAULTS
        return self.root / f"faults/{kind}-gpu{gpu}"

    def put(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def put_properties(self, name, **values):
        self.put(f"{TOPOLOGY}/{name}", "".join(f"{key} {value}\n" for key, value in values.items()))

    def describe_cpu(self):
        self.put(f"{TOPOLOGY}/nodes/0/gpu_id", "0\n")
        self.put_properties(
            "nodes/0/properties",
            cpu_cores_count=os.cpu_count(),
            simd_count=0,
            mem_banks_count=1,
            io_links_count=self.count,
        )
        self.put_properties("nodes/0/mem_banks/0/properties", heap_type=0, size_in_bytes=16 << 30)

    def describe_gpu(self, index, version):
        node, is_instinct = index + 1, version < 100000
        simds_per_unit = 4 if is_instinct else 2
        self.put(f"dev/dri/renderD{128 + index}", "")
        self.put(f"{TOPOLOGY}/nodes/{node}/gpu_id", f"{FIRST_GPU_ID + index}\n")
        self.put_properties(
            f"nodes/{node}/properties",
            gfx_target_version=version,
            vendor_id=0x1002,
            device_id=0x74A1,
            unique_id=0x5EED00000000A000 + index,
            domain=0,
            location_id=node << 8,
            drm_render_minor=128 + index,
            hive_id=0,
            capability=DOORBELLS_64_BIT | SVM_API | (SRAM_ECC if is_instinct else 0),
            fw_version=200,
            sdma_fw_version=30,
            cpu_cores_count=0,
            mem_banks_count=1,
            caches_count=1,
            io_links_count=1,
            num_xcc=1,
            array_count=1,
            simd_arrays_per_engine=1,
            cu_per_simd_array=4,
            simd_per_cu=simds_per_unit,
            simd_count=4 * simds_per_unit,
            max_waves_per_simd=8,
            wave_front_size=64 if is_instinct else 32,
            max_slots_scratch_cu=32,
            lds_size_in_kb=64,
            max_engine_clk_fcompute=2000,
            num_cp_queues=24,
            num_sdma_engines=2,
            num_sdma_queues_per_engine=8,
        )
        self.put_properties(f"nodes/{node}/mem_banks/0/properties", heap_type=1, size_in_bytes=8 << 30, width=4096)
        self.put_properties(f"nodes/{node}/caches/0/properties", level=1, size=16, cache_line_size=64, type=9)
        # A PCIe link, which has type 2, is listed at both of its ends.
        for start, number, end in (node, 0, 0), (0, index, node):
            link = f"nodes/{start}/io_links/{number}/properties"
            self.put_properties(link, type=2, node_from=start, node_to=end, weight=20, flags=1)
