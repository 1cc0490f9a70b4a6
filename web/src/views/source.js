// The lines around one `file:line`.

import {h} from "preact";
import {useQuery} from "page/query.js";
import {box, notes, text} from "page/ui.js";

/** @param {{place: string}} props */
export function Source({place}) {
  const {data, error} = useQuery("source", {place}, Infinity);
  const number = Number(place.split(":").at(-1));
  const lines = data?.lines.map((line, at) => {
    const own = data.first + at;
    return h(own === number ? "mark" : "span", null, text("gutter", own), `${line}\n`);
  });
  return h(
    "figure",
    {class: "source"},
    h("figcaption", {title: data?.path}, h("code", null, place)),
    lines ? h("pre", {tabIndex: 0}, lines) : box("pad", notes([error?.message ?? "Loading…"])),
    data?.changed && box("pad", notes(["The file has changed since the program was built."])),
  );
}
