import subprocess
import sys

import pytest

SCRIPT = """
import os, sys, threading
from stilltrue.base import yamltext

def load_in_a_thread():
    thread = threading.Thread(target=lambda: print(yamltext.load("a: 1")["a"], end="", flush=True))
    thread.start()
    thread.join()

load_in_a_thread()
if sys.argv[1] == "forked" and os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
for _ in range(199):
    load_in_a_thread()
"""


@pytest.mark.parametrize("process", ["same", pytest.param("forked", marks=pytest.mark.posix)])
def test_the_first_thread_that_loads_yaml_may_end_before_others_do(process):
    ran = subprocess.run([sys.executable, "-c", SCRIPT, process], capture_output=True, text=True, check=False)
    assert (ran.returncode, ran.stdout) == (0, "1" * 200)
