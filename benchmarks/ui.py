"""How long the page takes with 10,000 memories. Needs playwright, and Chromium on PATH."""

import shutil
import statistics
import subprocess

import corpus
from measuring import COMMAND
from playwright.sync_api import Page, sync_playwright

SIZE = corpus.LARGE._replace(memories=10_000)
ROUNDS = 5
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
READY = "main:not(:has([aria-busy]))"
# Each step does something, and then waits for a selector.
STEPS = {
    "list every memory": ("location.hash = 'memories'", ".row"),
    "then find near-duplicates": ("", f"{READY} .chip[value=near-duplicate]:not([hidden])"),
    "search": ("type('file')", ".row"),
    "clear the search": ("type('')", READY),
    "open the next memory": ("press('j')", f"{READY} .detail h2"),
    "confirm it": ("document.querySelector('#toasts').replaceChildren(); press('c')", ".toast"),
    "audit log": ("location.hash = 'audit'", f"{READY} .log td"),
}
TIMED = """async () => {
    const press = (key) => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    const type = (value) =>
        Object.assign(document.querySelector("input"), { value }).dispatchEvent(new Event("input"));
    const began = performance.now();
    %s;
    do await new Promise(requestAnimationFrame); while (!document.querySelector("%s"));
    return performance.now() - began;
}"""


def measure(page: Page) -> None:
    rounds = [[page.evaluate(TIMED % step) for step in STEPS.values()] for _ in range(ROUNDS)]
    for name, times in zip(STEPS, zip(*rounds, strict=True), strict=True):
        print(f"{name}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


def main() -> None:
    with corpus.repository(SIZE) as (root, source), sync_playwright() as playwright:
        subprocess.run([COMMAND, "import", source], cwd=root, check=True, capture_output=True)
        with subprocess.Popen([COMMAND, "ui"], cwd=root, stdout=subprocess.PIPE, text=True) as server:
            try:
                page = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=FLAGS
                ).new_page()
                page.goto(server.stdout.readline().strip())
                page.evaluate(TIMED % ("", STEPS["then find near-duplicates"][1]))
                page.evaluate(TIMED % STEPS["audit log"])
                measure(page)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
