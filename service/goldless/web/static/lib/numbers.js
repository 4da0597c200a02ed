// Number parsing and formatting. Ambiguous input parses as NaN.

const normalizeText = (text) => text.normalize("NFKC").trim();

/** Rejects "1.250", where the point is a thousands separator or a decimal separator depending on the locale. */
export function parseCount(text) {
  return /^(\d+|[1-9]\d{0,2}([, '’]\d{3})+)$/.test(normalizeText(text))
    ? Number(normalizeText(text).replace(/\D/g, ""))
    : NaN;
}

/** Accepts "0.9", "0,9", "9e-1" and "90%". Rejects "1,250", whose comma is ambiguous. */
export function parseNumber(text) {
  const [, digits, exponent, isPercent] =
    normalizeText(text)
      .replace("−", "-")
      .match(/^(-?(?:\d+[.,]?\d*|[.,]\d+))(?:(e[-+]?\d+)| ?(%))?$/i) ?? [];
  if (!digits || /^-?[1-9]\d{0,2},\d{3}$/.test(digits)) return NaN;
  return Number(digits.replace(",", ".") + (isPercent ? "e-2" : (exponent ?? "")));
}

/** Rejects a percentage, because "30%" could be 30 or 0.3 in the unit of the data. */
export const parseMeasurement = (text) => (normalizeText(text).includes("%") ? NaN : parseNumber(text));

/** The one number format, which the report shares: a comma for thousands, a decimal point and a minus sign. */
const format = (value, options) => value?.toLocaleString("en", options).replace("-", "−") ?? "–";

export const formatDecimal = (value, decimals = 1, options = {}) =>
  format(value, { minimumFractionDigits: decimals, maximumFractionDigits: decimals, ...options });

export const formatInteger = (value) => formatDecimal(value, 0);

export const formatCount = (count, noun) => `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Omits the thousands separator, because the value may be in a comma-separated list such as Beta(a, b). */
export const formatNumber = (value, digitCount = 4) =>
  format(value, { maximumSignificantDigits: digitCount, useGrouping: false });

export const formatPercentagePoints = (difference) =>
  formatDecimal(difference && 100 * difference, 1, { signDisplay: "exceptZero" });

/** Only exactly 0 or 1 is formatted as 0% or 100%. */
export function formatProportion(proportion, decimals = 1) {
  const formatPercent = (value) => formatDecimal(value, decimals, { style: "percent" });
  const unit = 10 ** -(decimals + 2);
  if (proportion > 0 && proportion < unit / 2) return `<${formatPercent(unit)}`;
  if (proportion < 1 && proportion >= 1 - unit / 2) return `>${formatPercent(1 - unit)}`;
  return formatPercent(proportion);
}
