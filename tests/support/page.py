"""Page object for browser tests. Elements are located by role, label and visible text."""

import json
import re

from playwright.sync_api import expect

# The browser logs every 4xx response, and tests cause those deliberately.
_EXPECTED_LOG = re.compile(r"Failed to load resource")
_BUILD_DATA_TRANSFER = """(contentsByName) => {
  const dataTransfer = new DataTransfer();
  for (const [name, content] of Object.entries(contentsByName)) dataTransfer.items.add(new File([content], name));
  return dataTransfer;
}"""


class Tab:
    def __init__(self, context, url):
        self.page, self.url, self.errors, self.requests = context.new_page(), url, [], []
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.on("console", self._record_console_error)
        self.page.on("request", lambda request: self.requests.append(request))
        self.page.goto(url)

    def _record_console_error(self, message):
        if message.type == "error" and not _EXPECTED_LOG.match(message.text):
            self.errors.append(message.text)

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def get_button(self, name):
        return self["main"].get_by_role("button", name=name, exact=True)

    def click(self, *names):
        for name in names:
            self.get_button(name).click()

    def select_analysis(self, name):
        self["nav"].get_by_role("button", name=name).click()

    def get_field(self, label):
        return self.page.get_by_label(label, exact=True)

    def get_group(self, name):
        return self.page.get_by_role("group", name=name, exact=True)

    def set_prior(self, parameter, kind, **values):
        """Select the prior's `kind` and fill its inputs: `Shape_a="8"` enters 8 in "Shape a"."""
        self.get_field(f"Prior: {parameter}").select_option(kind)
        for label, text in values.items():
            self.get_group(parameter).get_by_label(label.replace("_", " "), exact=True).fill(text)

    def set_design(self, tests, populations):
        for noun, names in (("test", tests), ("population", populations)):
            self.get_field(f"Number of {noun}s").select_option(str(len(names)))
            for number, name in enumerate(names, 1):
                self.get_field(f"Name of {noun} {number}").fill(name)

    @property
    def cells(self):
        return self["input.count"]

    def get_counts(self):
        return self.cells.evaluate_all("cells => cells.map((cell) => cell.value)")

    def paste_text(self, text, cell_index=0):
        self.page.evaluate("text => navigator.clipboard.writeText(text)", text)
        self.cells.nth(cell_index).press("ControlOrMeta+v")

    def upload_file(self, content, name="results.csv"):
        self.click("Use a file")
        self["input[type=file]"].set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})

    def drop_files(self, contents_by_name):
        data_transfer = self.page.evaluate_handle(_BUILD_DATA_TRANSFER, contents_by_name)
        self["body"].dispatch_event("drop", {"dataTransfer": data_transfer})

    def expect_text(self, text):
        expect(self["#sections"]).to_contain_text(text)

    def answer_question(self, option_pattern):
        self[".questions"].get_by_role("button", name=re.compile(option_pattern, re.IGNORECASE)).first.click()

    def get_error_message(self, control):
        """Assert that `control` is invalid, and return the message that its aria-describedby refers to."""
        expect(control).to_have_attribute("aria-invalid", "true")
        return self[f"#{control.get_attribute('aria-describedby')}"].text_content()

    def get_job(self):
        """Return the form's current request, parsed from its curl command."""
        return json.loads(self.get_command().partition("<<'JSON'\n")[2].removesuffix("JSON\n"))

    def get_command(self):
        if not self["#command"].evaluate("details => details.open"):
            self.page.get_by_text("Run this from a program").click()
        return self.get_field("curl command").input_value()

    def submit_job(self):
        """Submit the form, and return the job id."""
        with self.page.expect_response(lambda response: response.url.endswith("/v1/jobs")) as response_info:
            self["#run"].click()
        assert response_info.value.ok, response_info.value.text()
        job_id = response_info.value.json()["id"]
        expect(self.page).to_have_url(re.compile(f"#job={job_id}$"))
        return job_id

    def run_job(self):
        job_id = self.submit_job()
        expect(self[".verdict"]).to_be_visible(timeout=120_000)
        return job_id

    def get_table_rows(self, table):
        rows = self.page.get_by_role("table", name=table, exact=True).locator("tbody tr")
        expect(rows.first).to_be_visible()
        return rows.evaluate_all("rows => rows.map((row) => [...row.cells].map((cell) => cell.textContent))")

    def download_file(self, name):
        with self.page.expect_download() as download_info:
            self.click(name)
        return download_info.value.suggested_filename, download_info.value.path().read_text()

    def block_reports(self):
        """Abort report requests: rendering is the most expensive part of a run, and few tests need it."""
        self.page.route("**/v1/jobs/*/report*", lambda route: route.abort())

    def intercept_request(self, pattern):
        """Pause the next request that matches `pattern`. Return a list to which its route will be appended."""
        routes = []
        self.page.route(pattern, lambda route: routes.append(route), times=1)
        return routes

    def wait_until(self, condition):
        for _ in range(1200):
            if condition():
                return
            self.page.wait_for_timeout(25)
        raise AssertionError("condition was still false after 30 s")
