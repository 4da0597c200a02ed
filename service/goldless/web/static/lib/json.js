// JSON that preserves key order. JavaScript sorts integer keys such as "10" and "1", so in memory they are prefixed
// with NUL, which is invalid in a name.

const KEY_PREFIX = "\0";

const encodeKey = (name) => (/^\d+$/.test(name) ? KEY_PREFIX + name : name);

export const fromEntries = (pairs) => Object.fromEntries(pairs.map(([name, value]) => [encodeKey(name), value]));

export const getEntries = (object = {}) =>
  Object.entries(object).map(([key, value]) => [key.replace(KEY_PREFIX, ""), value]);

export const getEntry = (object = {}, name) =>
  Object.hasOwn(object, encodeKey(name)) ? object[encodeKey(name)] : undefined;

// A quote inside a string is escaped, so a quote that follows a brace or a comma starts a key.
export const parseJson = (text) => JSON.parse(text.replace(/([{,]\s*")(\d+"\s*:)/g, "$1\\u0000$2"));

export const stringifyJson = (value, indent) => JSON.stringify(value, null, indent).replace(/"\\u0000(\d+":)/g, '"$1');
