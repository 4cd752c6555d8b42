"""A backend that does what each line of a prompt says. Run as a script, it is a session's whole process."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

from stilltrue.daemon.backend import Answer, Usage, Use
from stilltrue.errors import InputError, OutsideError, StilltrueError


class Agent:
    """What it is asked goes to a file beside the repository, where the test also leaves it signs."""

    def __init__(self, kind, setup):
        self.setup = setup
        self.root = Path(setup.folder)
        self.usage = Usage()
        self.interrupted = asyncio.Event()

    async def open(self):
        setup = self.setup
        self.record("open", setup.conversation, memory=setup.memory, name=setup.name, told=setup.instructions)
        if os.environ.get("SCRIPTED_LOGIN") == "wrong":
            raise InputError("not logged in; run 'agent login'")
        self.setup.observer.identified(self.setup.conversation or "first")

    async def turn(self, prompt):
        self.record("turn", prompt)
        self.interrupted.clear()
        for word, _, rest in (line.partition(" ") for line in prompt.splitlines()):
            if step := getattr(self, f"do_{word}", None):
                await step(rest)
        return Answer(f"Did: {prompt.splitlines()[-1]}", self.usage)

    async def interrupt(self):
        self.record("interrupt", "")
        if not self.has_sign("deaf"):
            self.interrupted.set()

    async def compact(self, keep):
        checkpoints = sorted(each.name for each in self.root.glob(".git/stilltrue/sessions/*/checkpoints/*"))
        self.record("compact", keep, checkpoints=checkpoints)
        await self.do_crash_while("no-room")

    async def clear(self):
        self.record("clear", "")
        await self.do_crash_while("no-room")
        self.setup.observer.identified("second")

    async def close(self):
        self.record("close", "")
        self.interrupted.set()

    async def do_hang_until(self, sign):
        while not (self.has_sign(sign) or self.interrupted.is_set()):
            await asyncio.sleep(0.01)

    async def do_crash_while(self, sign):
        if self.has_sign(sign):
            raise OutsideError("the runtime died")

    async def do_crash_once(self, sign):
        if not self.has_sign(sign):
            (self.root.parent / sign).touch()
            raise OutsideError("the runtime died")

    async def do_log_in(self, _):
        if os.environ.get("SCRIPTED_LOGIN") == "expired":
            raise InputError("the login has expired; run 'agent login'")

    async def do_print(self, variable):
        os.write(2, f"{variable} is {os.environ.get(variable)}\n".encode())

    async def do_use(self, command):
        await self.use("shell", {"command": command}, "ok")

    async def do_loop(self, output):
        while not self.interrupted.is_set():
            await self.use("shell", {"command": "make"}, output, failed=output == "error")

    async def do_run_away(self, sign):
        async def later():
            await self.do_hang_until(sign)
            await self.do_loop("error")

        self.background = asyncio.create_task(later())

    async def do_explore(self, _):
        for number in range(10_000):
            if not self.interrupted.is_set():
                await self.use("read", {"path": f"{number}.py"}, "code")

    async def do_write(self, path):
        (self.root / path).parent.mkdir(exist_ok=True)
        (self.root / path).write_text("made")
        await self.use("write", {"path": path}, "ok", changes_files=True)

    async def do_fill(self, percent):
        self.usage = Usage(int(percent) * 10, 1000)

    async def do_call(self, words):
        name, _, arguments = words.partition(" ")
        tool, arguments = next(each for each in self.setup.tools if each.name == name), json.loads(arguments)
        try:
            output, failed = await tool.run(arguments), False
        except StilltrueError as error:
            output, failed = str(error), True
        self.record("result", output)
        await self.use(name, arguments, output, failed=failed)

    async def do_spawn(self, _):
        """A child, and a grandchild that has left the session as a daemon would."""
        nowhere = subprocess.DEVNULL
        self.child = subprocess.Popen(["sleep", "60"], stdout=nowhere)
        orphan = subprocess.check_output("sleep 60 >/dev/null & echo $!", shell=True, start_new_session=True)
        self.record("spawned", "", pids=[self.child.pid, int(orphan), os.getppid()])

    async def use(self, tool, arguments, output, *, failed=False, changes_files=False):
        if told := self.setup.observer.used(Use(tool, arguments, output, failed, changes_files)):
            self.record("told", told)
        await asyncio.sleep(0)

    def has_sign(self, name):
        return (self.root.parent / name).exists()

    def record(self, what, text, **more):
        with (self.root.parent / "asked.jsonl").open("a") as file:
            file.write(json.dumps({"what": what, "text": text, **more}) + "\n")


if __name__ == "__main__":
    from stilltrue.sessions.folder import REAPER_LOCK, Folder
    from stilltrue.system import reaper

    reaper.detach(Folder(sys.argv[1]).file(REAPER_LOCK), int(sys.argv[2]))
    from stilltrue.daemon import process

    process.main(sys.argv[1], Agent)
