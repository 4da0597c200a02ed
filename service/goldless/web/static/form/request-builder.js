// Parses form fields into a request, collecting errors and mapping each JSON pointer to its source field.
// Range validation is left to the service.

import { parseCount, parseNumber } from "../lib/numbers.js";
import { getField } from "./store.js";

export const toJsonPointer = (...path) =>
  path.map((segment) => `/${String(segment).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");

export class RequestBuilder {
  constructor(pointer = "", fieldByPointer = new Map(), errors = []) {
    Object.assign(this, { pointer, fieldByPointer, errors });
  }

  at(...path) {
    return new RequestBuilder(this.pointer + toJsonPointer(...path), this.fieldByPointer, this.errors);
  }

  bindField(field) {
    this.fieldByPointer.set(this.pointer, field);
    return this;
  }

  addError(field, detail) {
    this.errors.push({ field, detail });
  }

  /** Records a blank required field. It is displayed only after the user tries to submit. */
  addMissingError(field, detail) {
    this.errors.push({ field, detail, isMissing: true });
  }

  #readField(field, parseValue, hint, missingMessage) {
    this.bindField(field);
    const text = getField(field).trim();
    if (!text) return missingMessage ? this.addMissingError(field, missingMessage) : undefined;
    const value = parseValue(text);
    return Number.isNaN(value) ? this.addError(field, `“${text}” ${hint}`) : value;
  }

  readNumber(field, missingMessage) {
    return this.#readField(
      field,
      parseNumber,
      "is not a valid number. Use a format such as 0.9, 90% or 1250.",
      missingMessage,
    );
  }

  readRequiredNumber(field) {
    return this.readNumber(field, "A value is required.");
  }

  readCount(field, missingMessage) {
    return this.#readField(field, parseCount, "is not a whole number. Type digits only, such as 1250.", missingMessage);
  }

  readList(field, parseValue) {
    const parseList = (text) => {
      const numbers = text.split(/[,;]?\s+|;/).map(parseValue);
      return numbers.some(Number.isNaN) ? NaN : numbers;
    };
    return this.#readField(field, parseList, "is not a valid list. Type numbers with a space between them.");
  }

  /** Duplicate names would collapse into one JSON key before the service could reject them. */
  requireUniqueNames(members, noun) {
    const seenNames = new Set();
    for (const { name, field } of members) {
      if (seenNames.has(name)) this.addError(field, `Two ${noun} are named “${name}”. Each needs a unique name.`);
      seenNames.add(name);
    }
  }

  /** Returns the field that is bound to `pointer` or to its nearest ancestor. */
  findField(pointer = "") {
    while (pointer && !this.fieldByPointer.has(pointer)) pointer = pointer.slice(0, pointer.lastIndexOf("/"));
    return this.fieldByPointer.get(pointer);
  }

  /** Returns the errors of an ApiError, each with its field. */
  locateErrors(error) {
    if (!error.errors.length) return [{ detail: error.message }];
    return error.errors.map(({ pointer, detail }) => ({ field: this.findField(pointer), detail }));
  }
}

export const omitIfEmpty = (object) =>
  Object.values(object).some((value) => value !== undefined) ? object : undefined;
