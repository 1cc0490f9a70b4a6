// The resource trees, from which a focus is built: at most one resource of each.

import {h} from "preact";
import {useLayoutEffect, useMemo, useState} from "preact/hooks";
import {narrowed, naturally, parentOf, pathsOf, segmentsOf} from "page/names.js";
import {useQuery} from "page/query.js";
import {useRun} from "page/run.js";
import {all, filter, keys, loaded, matcher, notes, resourceName, text} from "page/ui.js";

/** The most children of one resource, or matches, that are listed. */
const MOST = 200;

/** @typedef {Listing["resources"][number]} Resource */
/** @typedef {{resource?: Resource, level: number, more?: number}} Line */

/** The program's own come first, then libraries, then the likes of `[kernel]`. @param {Resource} it */
const remoteness = ({path}) =>
  path.endsWith("]") ? 2 : Number(/^\/Code\/[^/]*\.so[^/]*$/.test(path));

/** @param {Resource[]} resources */
function childrenByParent(resources) {
  /** @type {Map<string, Resource[]>} */
  const children = new Map();
  for (const resource of resources) {
    const parent = parentOf(resource.path);
    if (!children.get(parent)?.push(resource)) children.set(parent, [resource]);
  }
  return children;
}

/** @param {Resource[]} resources @param {number} level @returns {Line[]} */
function listed(resources, level) {
  const lines = resources.slice(0, MOST).map((resource) => ({resource, level}));
  return resources.length > MOST ? [...lines, {level, more: resources.length - MOST}] : lines;
}

/** @param {{focus: string, onFocus: (focus: string) => void}} props */
export function Tree({focus, onFocus}) {
  const {route} = useRun();
  const query = useQuery("resources", {}, 2000);
  const resources = query.data?.resources ?? [];
  const children = useMemo(() => childrenByParent(resources), [query.data]);
  const [open, setOpen] = useState(new Set([""]));
  const [active, setActive] = useState("");
  const sought = route.get("q")?.trim();

  const lines = useMemo(() => {
    const matches = matcher(route);
    if (sought)
      return listed(
        resources.filter((it) => parentOf(it.path) && matches(it.path)),
        0,
      );
    /** @param {string} path @param {number} level @returns {Line[]} */
    const below = (path, level) => {
      const own = (children.get(path) ?? []).sort(
        (a, b) => remoteness(a) - remoteness(b) || naturally(a.path, b.path),
      );
      return listed(own, level).flatMap((line) => {
        const inner = line.resource?.path ?? "";
        return open.has(inner) ? [line, ...below(inner, level + 1)] : [line];
      });
    };
    return below("", 0);
  }, [children, open, sought]);

  const paths = lines.flatMap((line) => line.resource?.path ?? []);
  const at = Math.max(0, paths.indexOf(active));
  const chosen = pathsOf(focus);
  const choose = (/** @type {string} */ path) => {
    setActive(path);
    onFocus(narrowed(focus, chosen.includes(path) ? `/${segmentsOf(path)[0]}` : path));
  };
  const toggle = (/** @type {string} */ path) =>
    setOpen(new Set(open.has(path) ? [...open].filter((it) => it !== path) : [...open, path]));
  const canOpen = (/** @type {string} */ path) => !sought && children.has(path);
  const activate = (/** @type {string} */ path) => (parentOf(path) ? choose(path) : toggle(path));
  const leave = (/** @type {string} */ path) =>
    canOpen(path) && open.has(path)
      ? toggle(path)
      : paths.includes(parentOf(path)) && setActive(parentOf(path));
  const onKeyDown = keys({
    ArrowDown: () => setActive(paths[at + 1] ?? active),
    ArrowUp: () => setActive(paths[at - 1] ?? active),
    Home: () => setActive(paths[0]),
    End: () => setActive(paths[paths.length - 1]),
    ArrowRight: () => canOpen(paths[at]) && !open.has(paths[at]) && toggle(paths[at]),
    ArrowLeft: () => leave(paths[at]),
    Enter: () => activate(paths[at]),
    " ": () => activate(paths[at]),
  });
  useLayoutEffect(() => {
    if (active) document.getElementById("active")?.scrollIntoView({block: "nearest"});
  }, [active]);

  /** @param {Line} line */
  const item = ({resource, level, more}) => {
    const style = {paddingLeft: `${level * 14}px`};
    if (!resource)
      return h("li", {class: "muted rest", style, role: "none"}, `${more} more: search for them`);
    const {path} = resource;
    /** @param {Event} event */
    const onTwist = (event) => {
      event.stopPropagation();
      toggle(path);
    };
    return h(
      "li",
      {
        ...{key: path, role: "treeitem", style, id: path === paths[at] ? "active" : undefined},
        "aria-level": level + 1,
        "aria-selected": chosen.includes(path),
        "aria-expanded": canOpen(path) ? open.has(path) : undefined,
        onClick: () => activate(path),
      },
      h("span", {class: "twist", onClick: canOpen(path) ? onTwist : undefined}),
      sought
        ? resourceName(path)
        : h("span", {class: "name", title: path}, segmentsOf(path).at(-1)),
      resource.retired && text("muted", "ended"),
    );
  };
  const access = {
    role: "tree",
    tabIndex: 0,
    "aria-label": "Resources",
    "aria-activedescendant": "active",
  };
  return all(
    filter("Search resources", route),
    loaded(query, ({truncated}) =>
      all(
        lines.length
          ? h("ul", {class: "tree", onKeyDown, ...access}, lines.map(item))
          : notes(["No resource has that name. A function appears once it has been sampled."]),
        truncated && notes(["There are too many resources to list them all."]),
      ),
    ),
  );
}
