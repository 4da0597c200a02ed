// Session storage: it survives a reload but not the tab, because hospital computers are shared.

export function readStorage(key) {
  try {
    return JSON.parse(sessionStorage.getItem(`goldless.${key}`));
  } catch {
    return null;
  }
}

/** Returns false if storage is disabled or full; the page then works from memory until it is reloaded. */
export function writeStorage(key, value) {
  try {
    sessionStorage.setItem(`goldless.${key}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
