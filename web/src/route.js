// The view, which lives in the URL's fragment. The token arrives there too, and is taken out.

import {useEffect, useState} from "preact/hooks";
import {remember} from "page/storage.js";

/** @typedef {Record<string, string | number | string[] | null>} Changes null removes a key */

/** These outlast a change of view. */
const LASTING = ["phase", "plot"];

const current = () => new URLSearchParams(location.hash.slice(1));

/** @param {Changes} changes */
export function href(changes) {
  const route = current();
  if ("view" in changes) {
    for (const key of [...route.keys()]) if (!LASTING.includes(key)) route.delete(key);
  }
  for (const [key, value] of Object.entries(changes)) {
    route.delete(key);
    for (const each of [value ?? []].flat()) route.append(key, `${each}`);
  }
  return `#${route}`;
}

/** Changes the view. The Back button skips a `minor` change. @param {Changes} changes */
export function go(changes, {minor = false} = {}) {
  history[minor ? "replaceState" : "pushState"](null, "", href(changes));
  dispatchEvent(new Event("hashchange"));
}

/** @param {string} text a token, or a link that has one */
export function takeToken(text) {
  remember("token", /[0-9a-f]{32,}/.exec(text)?.[0] ?? "");
}

/** @param {() => void} onToken */
export function useRoute(onToken) {
  const read = () => {
    const token = current().get("token");
    if (token !== null) {
      takeToken(token);
      history.replaceState(null, "", href({token: null}));
    }
    return current();
  };
  const [route, setRoute] = useState(read);
  useEffect(() => {
    const update = () => {
      const hasToken = current().has("token");
      setRoute(read());
      if (hasToken) onToken();
    };
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}
