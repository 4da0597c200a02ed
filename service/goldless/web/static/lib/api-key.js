// Stores the API key, and prompts for one after a 401 response.

import { getElement } from "./dom.js";
import { readStorage, writeStorage } from "./storage.js";

let apiKey = readStorage("key");
const pendingResolvers = [];

export const getApiKey = () => apiKey;

/** Resolves when the stored key differs from `rejectedKey`. */
export function promptForApiKey(rejectedKey) {
  if (apiKey !== rejectedKey) return Promise.resolve();
  getElement("key-error").textContent = rejectedKey ? "This key is unknown, or has been revoked." : "";
  getElement("key-form").hidden = false;
  if (!pendingResolvers.length) getElement("key").focus();
  return new Promise((resolve) => pendingResolvers.push(resolve));
}

function storeApiKey(newKey) {
  apiKey = newKey;
  writeStorage("key", apiKey);
  getElement("forget-key").hidden = !apiKey;
}

storeApiKey(apiKey);

getElement("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  storeApiKey(getElement("key").value.trim());
  event.target.reset();
  event.target.hidden = true;
  for (const resolve of pendingResolvers.splice(0)) resolve();
});

getElement("forget-key").addEventListener("click", () => {
  storeApiKey(null);
  location.reload();
});
