// Asking the server, or in an exported file the answers that came with it.

import {Failure} from "page/failure.js";
import {isSaved, savedAnswer} from "page/saved.js";
import {recall} from "page/storage.js";

/** A tunnel that has stalled gives no error of its own. */
const PATIENCE_MS = 30_000;
/** @type {Record<number, Failure["kind"]>} */
const KINDS = {401: "token", 404: "absent", 503: "offline"};

/**
 * @template {keyof Calls} Name
 * @param {Name} name
 * @param {Calls[Name][0]} args
 * @returns {Promise<Calls[Name][1]>}
 */
export async function call(name, args) {
  if (isSaved) return savedAnswer(name, args);
  let response, text;
  try {
    response = await fetch(`api/${name}`, {
      method: "POST",
      headers: {authorization: `Bearer ${recall("token") ?? ""}`},
      body: JSON.stringify(args),
      // Under the page's own policy, a browser may send `Origin: null`.
      referrerPolicy: "same-origin",
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    text = await response.text();
  } catch {
    throw new Failure("offline", "There is no connection to paradyn-fe.");
  }
  if (!response.ok) throw new Failure(KINDS[response.status] ?? "refused", text);
  return JSON.parse(text);
}
