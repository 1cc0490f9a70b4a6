// Light or dark: the system's, until the user chooses.

import {useEffect, useState} from "preact/hooks";
import {recall, remember} from "page/storage.js";

const system = matchMedia("(prefers-color-scheme: dark)");

function apply() {
  const theme = recall("theme") ?? (system.matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  return theme;
}

/** @returns {[string, () => void]} the theme, and what changes it to the other */
export function useTheme() {
  const [theme, setTheme] = useState(apply);
  useEffect(() => system.addEventListener("change", () => setTheme(apply())), []);
  const toggle = () => {
    remember("theme", theme === "dark" ? "light" : "dark");
    setTheme(apply());
  };
  return [theme, toggle];
}

/** A custom property of the style sheet, for a canvas. @param {string} name */
export function style(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
