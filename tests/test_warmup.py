import subprocess
import sys

JOBS = """
import sys
import napari_morphlearn as ml
from napari_morphlearn import samples, warmup

def loaded():
    modules = [module for name, module in sys.modules.items() if name.startswith(ml.__name__)]
    kernels = [k for module in modules for k in vars(module).values() if hasattr(k, "py_func")]
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}

warmup.exercise()
ready = loaded()
image, gold = samples.pellet(3)
patches = [image[:61, :61], image[100:161, 100:161]]
for method in "robust", "paper":
    ml.evolve(image, gold, method=method, generations=3).apply(image)
    ml.evolve(*samples.subjective("circle"), method=method, generations=3)
    ml.train_gse(patches, ["a", "b"], method=method).find(image)
assert not loaded() - ready, loaded() - ready
assert all(map(warmup._is_compiled, warmup.PARTS))
"""


def test_the_warm_up_leaves_no_kernel_for_a_job_to_compile():
    run = subprocess.run([sys.executable, "-c", JOBS], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
