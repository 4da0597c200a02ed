import pytest

from goldless.checks.base import Check, run_checks
from goldless.checks.findings import build_verdict, make_finding
from goldless.checks.severities import ACKNOWLEDGEABLE_CODES


@pytest.mark.parametrize(("code", "case"), [("poor_fit", None), ("poor_fit", "rare"), ("not_identified", "rare")])
def test_a_case_must_be_one_of_its_codes(code, case):
    with pytest.raises(ValueError, match=f"'{code}' has no case"):
        make_finding(code, "", case=case)


def test_only_copied_and_derived_tests_can_be_acknowledged():
    assert ACKNOWLEDGEABLE_CODES == ("identical_tests", "derived_test")


def test_a_verdict_lists_errors_first_and_causes_before_symptoms():
    codes = ["backend_substituted", "not_converged", "prior_driven", "not_identified", "not_converged"]
    verdict = build_verdict(make_finding(code, "") for code in codes)
    assert not verdict.usable
    expected = ["not_identified", "not_converged", "prior_driven", "backend_substituted"]
    assert [finding.code for finding in verdict.findings] == expected


@pytest.mark.parametrize(("earlier_code", "expected_count"), [("not_identified", 2), ("prior_driven", 3)])
def test_a_check_can_be_skipped_after_an_error(earlier_code, expected_count):
    def find(message):
        return [make_finding("constant_test", message)]

    checks = [Check(find, skip_after_error=True), Check(find)]
    assert len(run_checks(checks, "context", [make_finding(earlier_code, "")])) == expected_count
