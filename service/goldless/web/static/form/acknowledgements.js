// The user's confirmation that tests which look copied or derived are separate tests: the job's `acknowledge`.

import { createCheckbox } from "./controls.js";
import { getDataVersion } from "./data.js";
import { getField, notifyListeners, setField } from "./store.js";

const LABELS = {
  identical_tests: "I have checked: the tests that agree so closely were performed and recorded separately",
  derived_test: "I have checked: no test was calculated from the results of the others",
};

export const getAcknowledgeableCodes = (findings) =>
  Object.keys(LABELS).filter((code) => findings.some((finding) => finding.code === code));

/** A confirmation applies only to the data that `getDataVersion` identified when it was given. */
export function getAcknowledgedCodes() {
  const { codes = [], dataVersion } = getField("study.acknowledge", {});
  return codes.length && dataVersion === getDataVersion() ? codes : [];
}

export function setAcknowledgedCodes(codes = []) {
  setField(
    "study.acknowledge",
    codes.length ? { codes: [...new Set(codes)], dataVersion: getDataVersion() } : undefined,
  );
}

export function renderAcknowledgements(findings) {
  const acknowledgedCodes = getAcknowledgedCodes();
  return getAcknowledgeableCodes(findings).map((code) =>
    createCheckbox(`study.acknowledge.${code}`, LABELS[code], acknowledgedCodes.includes(code), (isChecked) => {
      const otherCodes = getAcknowledgedCodes().filter((other) => other !== code);
      setAcknowledgedCodes(isChecked ? [...otherCodes, code] : otherCodes);
      notifyListeners();
    }),
  );
}
