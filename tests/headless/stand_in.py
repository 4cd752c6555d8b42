"""Takes the place of `claude`. It logs each call, and does what the next step of its script says."""

import json
import os
import re
import sys
import time

folder = os.path.dirname(sys.argv[0])
prompt = sys.stdin.read()
keys = re.findall(r"(?m)^Key: (\S+)$", prompt)
with open(f"{folder}/script.json") as file:
    script = json.load(file)
with open(f"{folder}/calls.jsonl") as file:
    step = script[min(len(file.readlines()), len(script) - 1)]
pids = [os.getpid()]
if step.get("hangs"):
    if not (child := os.fork()):
        time.sleep(600)
    pids.append(child)
files = [os.path.join(where, name) for where, _, names in os.walk("repository") for name in names]
call = {"keys": keys, "arguments": sys.argv[1:], "prompt": prompt, "pids": pids, "files": sorted(files)}
with open(f"{folder}/calls.jsonl", "a") as file:
    print(json.dumps(call | {"folder": os.getcwd()}), file=file)
if step.get("hangs"):
    time.sleep(600)
if "fails" in step:
    sys.exit(step["fails"])
text = step.get("says", "\n".join(json.dumps({"key": key, "verdict": "true"}) for key in keys))
usage = {"model": {"inputTokens": step.get("tokens", 1000)}}
print(json.dumps({"type": "result", "result": text, "modelUsage": usage} | step.get("reports", {})))
