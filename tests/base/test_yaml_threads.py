import subprocess
import sys

SCRIPT = """
import threading
from stilltrue.base import yamltext
for _ in range(200):
    thread = threading.Thread(target=lambda: print(yamltext.load("a: 1")["a"], end=""))
    thread.start()
    thread.join()
"""


def test_the_first_thread_that_loads_yaml_may_end_before_others_do():
    ran = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=False)
    assert (ran.returncode, ran.stdout) == (0, "1" * 200)
