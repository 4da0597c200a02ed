"""The main flows in Firefox, by keyboard alone."""

from harness.server import wait_until
from tests.support.firefox import open_firefox


def test_counts_and_a_file_are_analysed_by_keyboard_in_firefox(server, tmp_path):
    path = tmp_path / "results.csv"
    path.write_text("PCR,ELISA,count\n1,1,38\n1,0,2\n0,1,87\n0,0,35\n")
    with open_firefox(tmp_path / "profile") as tab:
        tab.navigate(f"{server.url}/")
        tab.wait_for_text("#sections", "Hui and Walter")
        tab.tab_to("Name of test 1", "Mantoux\tTine\t\tschool\tsanatorium\t14\n4\n9\n528\n887\n31\n37\n367\n\n")
        tab.wait_for_text(".verdict", "The result is usable")
        assert "Tine" in tab.get_text("table[aria-label=Accuracy]")
        tab.tab_to("Probability of disease for a new patient", "\n\tschool\tpositive\tpositive\t\n")
        tab.wait_for_text(".prediction", "Probability of disease: 9")
        wait_until(lambda: tab.evaluate("document.querySelector('iframe')?.offsetHeight > 1000"))
        assert "sanatorium" in tab.evaluate("document.querySelector('iframe').contentDocument.body.innerText")

        tab.navigate(f"{server.url}/")
        tab.tab_to("Use a file", "\n\t")
        tab.choose_file(path)
        tab.wait_for_text("#sections", "162 subjects")
        tab.tab_to("Yes, use this table", "\n")
        tab.wait_for_text("#validation-status", "not enough")
        tab.tab_to("Go to “Priors”", "\n")
        assert tab.evaluate("document.activeElement.ariaLabel").startswith("Prior: ")
        assert tab.errors == []
