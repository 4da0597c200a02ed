// Client of the public API. URLs are relative, so the service can be mounted under any path prefix.

import { getApiKey, promptForApiKey } from "./api-key.js";
import { parseJson, stringifyJson } from "./json.js";

/** An RFC 9457 problem document. `status` is 0 for a network error. */
export class ApiError extends Error {
  constructor({ status, detail, errors = [], question, request_id: requestId }) {
    super(status === 500 && requestId ? `${detail} Request id: ${requestId}.` : detail);
    Object.assign(this, { status, errors, question });
  }
}

const NETWORK_ERROR_MESSAGE =
  "The service cannot be reached. Your input is preserved: check the connection and try again.";

async function readProblemDocument(response) {
  if (response.headers.get("Content-Type")?.includes("problem+json")) return parseJson(await response.text());
  return {
    status: response.status,
    detail: `The service responded with HTTP status ${response.status}. Try again shortly.`,
  };
}

async function sendRequest(path, { method, json, body, headers = {}, signal }, readBody) {
  const key = getApiKey();
  let response, content;
  try {
    response = await fetch(`v1/${path}`, {
      method: method ?? (json || body ? "POST" : "GET"),
      body: json ? stringifyJson(json) : body,
      headers: {
        ...headers,
        ...(json && { "Content-Type": "application/json" }),
        ...(key && { Authorization: `Bearer ${key}` }),
      },
      signal,
    });
    content = await (response.ok ? readBody(response) : readProblemDocument(response));
  } catch {
    content = { status: 0, detail: NETWORK_ERROR_MESSAGE };
    response = null;
  }
  // A superseded request never settles, so its response cannot overwrite a newer one.
  if (signal?.aborted) return new Promise(() => {});
  if (response?.ok) return content;
  if (content.status !== 401) throw new ApiError(content);
  await promptForApiKey(key);
  return sendRequest(path, { method, json, body, headers, signal }, readBody);
}

export const fetchJson = (path, options = {}) =>
  sendRequest(path, options, async (response) => parseJson((await response.text()) || "null"));

export const fetchBlob = (path, options = {}) => sendRequest(path, options, (response) => response.blob());

/** Returns a function that aborts the previous AbortSignal and returns a new one. */
export function createSignalSource() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

/** Never resolves if `signal` is aborted before the delay elapses. */
export const sleep = (milliseconds, signal) =>
  new Promise((resolve) => setTimeout(() => signal.aborted || resolve(), milliseconds));
