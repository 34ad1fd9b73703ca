"""Which GPUs a submitter's masks leave, and which a test and its children see."""

import os
import subprocess
import sys

from harness import Kfd

OK = ("--smoke-command", "true", "--retries", 0)
# Prints the PCI address of each GPU that the real runtime shows.
LIST_GPUS = """
import ctypes, os
hip = ctypes.CDLL(os.environ["HIP_LIBRARY"])
count, bus = ctypes.c_int(), ctypes.create_string_buffer(32)
hip.hipGetDeviceCount(ctypes.byref(count))
for device in range(count.value):
    assert hip.hipDeviceGetPCIBusId(bus, 32, device) == 0
    print(bus.value.decode())
"""
# {0} to {3} stand for UUIDs, {upper} for one in capitals, and {shared} for a prefix of all four.
MASKS = """
ROCR=3,1
ROCR=
ROCR=1,1,2
ROCR=1,9,2
ROCR=1,,2
ROCR=2,
ROCR=0,1,2,3,,
ROCR=0x2, 01,+3
ROCR=1x,2
ROCR={2},0
ROCR={upper}
ROCR=1,{shared},2
HIP=1,1,2
HIP=-1
HIP=1, 2
HIP=3,01
HIP=1,,2
HIP={3},{1}
HIP=0,{upper}
HIP=2,{shared}
HIP=;CUDA=1
HIP=1;CUDA=2
CUDA=
CUDA=2,2,0
ROCR=2;HIP=2;CUDA=2
ROCR=1,2;CUDA=1,2
ROCR=2,3;HIP=1
ROCR=3,2;CUDA=0
ROCR=2,3;HIP={3},{0},0
"""
# It has the parts of torch.cuda that choose the GPU for amdsmi. amdsmi lists the GPUs in the opposite order.
TORCH_CUDA = """
import os
from types import SimpleNamespace
def _get_amdsmi_device_index(device):
    return range(len(os.environ["ROCR_VISIBLE_DEVICES"].split(",")))[device]
memory = SimpleNamespace(_get_amdsmi_device_index=_get_amdsmi_device_index)
amdsmi = SimpleNamespace(
    amdsmi_get_processor_handles=lambda: [4, 3, 2, 1], amdsmi_get_gpu_device_bdf="0000:{:02x}:00.0".format
)
"""


def hip_library():
    return {"HIP_LIBRARY": os.environ["CAMPAIGN_TEST_ROCM"] + "/lib/libamdhip64.so"}


def test_the_submitters_masks_leave_what_the_runtime_sees(cli, rig):
    rig.add_gpus(90402, 90402, 90402, 90402)
    gpus = cli.rows("gpus")
    uuids = [gpu["uuid"] for gpu in gpus]
    lines = MASKS.format(*uuids, upper=uuids[2].upper(), shared=os.path.commonprefix(uuids)).strip().split("\n")
    ours, runtimes = {}, {}
    for line in lines:
        masks = dict(mask.replace("=", "_VISIBLE_DEVICES=").split("=") for mask in line.split(";"))
        env = {**cli.env, **rig.env, **hip_library(), **masks}
        runtimes[line] = set(subprocess.check_output([sys.executable, "-c", LIST_GPUS], env=env, text=True).split())
        lent = cli("borrow", "--num-gpus", "all", "--", "printenv", "ROCR_VISIBLE_DEVICES", env=masks, code=None)
        assert lent.returncode == 0 or "0 can be used here" in lent.stderr
        ours[line] = {gpus[int(index)]["bus"] for index in lent.stdout.replace(",", " ").split()}
    assert ours == runtimes


def test_no_mask_that_a_test_sets_leads_onto_another_gpu(cli, project, rig):
    rig.add_gpus(90402, 90402, 90402, 90402)
    buses = [gpu["bus"] for gpu in cli.rows("gpus")]
    project.put("list_gpus.py", LIST_GPUS)
    project.tests(f"""
        import subprocess, sys
        def seen(**how):
            listed = subprocess.check_output([sys.executable, HERE / "list_gpus.py"], text=True, **how)
            return [{buses}.index(bus) for bus in listed.split()]
        def test_inherited(): assert seen() == [2, 3]
        @pytest.mark.parametrize("name", ["ROCR", "HIP", "CUDA"])
        def test_child(name):
            assert [seen(env={{**os.environ, name + "_VISIBLE_DEVICES": mask}}) for mask in "01"] == [[2], [3]]
        def test_itself(monkeypatch):
            monkeypatch.setenv("ROCR_VISIBLE_DEVICES", "0")
            exec((HERE / "list_gpus.py").read_text(), found := {{}})
            assert (found["count"].value, found["bus"].value.decode()) == (1, "{buses[2]}")
    """)
    cli.run(*OK, *rig.options, "--gpu-ids", "2,3", "--gpus-per-job", 2, env=hip_library())
    assert list(cli.outcomes().values()) == ["passed"] * 5


def test_children_keep_to_the_jobs_gpus_and_amdsmi_is_asked_about_them(cli, project):
    Kfd(cli, 4)
    project.put("../site/torch/__init__.py", "")
    project.put("../site/torch/version.py", "__version__ = '2.9.0'")
    project.put("../site/torch/cuda.py", TORCH_CUDA)
    cli.env["PYTHONPATH"] = str(cli.scratch / "site")
    project.tests("""
        import subprocess, types, torch.cuda
        MASK = "ROCR_VISIBLE_DEVICES"
        def of_child(**how):
            return subprocess.check_output(["/usr/bin/printenv", MASK], text=True, **how).strip()
        def test_chosen_for_a_child():
            masks = {"0": "2", "1,0": "3,2", "3": "3", "1,2,3": "3,2", "GPU-ab": "2", "": "", "-1": "", "99": ""}
            assert {mask: of_child(env={MASK: mask}) for mask in masks} == masks
            assert (of_child(env={}), of_child(env={MASK.encode(): b"0"})) == ("2,3", "2")
        def test_changed_in_the_process(monkeypatch):
            monkeypatch.setenv(MASK, "1")
            assert (os.environ[MASK], of_child()) == ("1", "3")
            monkeypatch.delenv(MASK)
            assert of_child() == "2,3"
        def test_amdsmi():
            assert [module._get_amdsmi_device_index(1) for module in (torch.cuda, torch.cuda.memory)] == [3, 3]
            torch.cuda.get_device_properties = lambda device: types.SimpleNamespace(
                pci_domain_id=0, pci_bus_id=3 + device, pci_device_id=0
            )
            assert [torch.cuda._get_amdsmi_device_index(device) for device in (0, 1)] == [1, 0]
    """)
    # The submitter is inside a Slurm job, which sets every mask to the same indexes.
    job = dict.fromkeys(["ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"], "2,3")
    cli.run(*OK, "--gpus-per-job", 2, "test_a.py", env=job)
    assert list(cli.outcomes().values()) == ["passed"] * 3
