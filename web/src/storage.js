// What the browser keeps for this host and port. It may refuse to, and then this tab remembers.

/** @type {Map<string, string>} */
const here = new Map();

/** @param {string} key */
export function recall(key) {
  try {
    return here.get(key) ?? localStorage.getItem(key);
  } catch {
    return null;
  }
}

/** @param {string} key @param {string} value */
export function remember(key, value) {
  try {
    localStorage.setItem(key, value);
  } catch {
    here.set(key, value);
  }
}
