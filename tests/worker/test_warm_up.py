import subprocess
import sys

SCRIPT = """
import sys
from goldless.examples import load_example
from goldless.worker import child

child.warm_up()
before = set(sys.modules)
for name, backend in (("hui-walter", "cmdstan"), ("pregnancy", "numpy"), ("classical", None)):
    job = load_example(name) | ({"sampler": {"backend": backend, "draws": 100}} if backend else {})
    child.run_analysis(child.load_job(job).request, lambda *_: None)
print(*sorted(set(sys.modules) - before))
"""


def test_job_imports_few_modules_after_warm_up():
    imported = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True).stdout.split()
    assert len(imported) < 20, imported


def test_named_model_does_not_import_numba_without_warm_up():
    script = """
import sys
from goldless.examples import load_example
from goldless.worker import child
job = child.load_job(load_example("walter-irwig") | {"sampler": {"backend": "numpy", "target_ess": 500}})
child.run_analysis(job.request, lambda *_: None)
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
