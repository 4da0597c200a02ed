"""Latency of the page, from the click on the submit button.

python -m benchmarks.page [--runs N]
"""

import argparse
import shutil
import statistics
import tempfile
import time

from playwright.sync_api import Page, sync_playwright

from harness.server import Server

EXAMPLES = ("Hui and Walter", "Walter and Irwig", "Melioidosis", "Pregnancy")

_SUBMIT_AND_TIME = """async () => {
  const startTime = performance.now();
  const waitUntil = async (condition) => {
    while (!condition()) await new Promise(requestAnimationFrame);
    return (performance.now() - startTime) / 1000;
  };
  document.querySelector("#run").click();
  const estimateSeconds = await waitUntil(() => document.querySelector(".verdict"));
  const findReport = () => document.querySelector("iframe")?.contentDocument?.querySelector("h1");
  return [estimateSeconds, await waitUntil(findReport)];
}"""


def measure_latency(page: Page, url: str, example_name: str) -> list[float]:
    """Return the seconds until the estimates are displayed, and until the report is."""
    page.goto(url)
    page.get_by_role("button", name=example_name).click()
    time.sleep(1)  # Let the design check finish, as it would while a user reads the data.
    seconds: list[float] = page.evaluate(_SUBMIT_AND_TIME)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    run_count = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as directory, Server(directory) as server, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()
        print("| example | to the estimates | to the report |\n| --- | --- | --- |")
        for name in EXAMPLES:
            latencies = [measure_latency(page, server.url, name) for _ in range(run_count)]
            estimate_seconds, report_seconds = map(statistics.median, zip(*latencies, strict=True))
            print(f"| {name} | {estimate_seconds:.2f} s | {report_seconds:.2f} s |")
    print(f"\nMedians of {run_count} runs.")


if __name__ == "__main__":
    main()
