// The lines around one of some `file:line`.

import {h} from "preact";
import {useState} from "preact/hooks";
import {useQuery} from "page/query.js";
import {box, button, notes, text} from "page/ui.js";

/** @param {{places: string[]}} props */
export function Source({places}) {
  const [chosen, choose] = useState("");
  const place = places.includes(chosen) ? chosen : places[0];
  const {data, error} = useQuery("source", {place}, Infinity);
  const number = Number(place.split(":").at(-1));
  const lines = data?.lines.map((line, at) => {
    const own = data.first + at;
    return h(own === number ? "mark" : "span", null, text("gutter", own), `${line}\n`);
  });
  const tabs = places.map((it) =>
    button(h("code", null, it), () => choose(it), {
      "aria-pressed": it === place,
      title: it === place ? data?.path : undefined,
    }),
  );
  return h(
    "figure",
    {class: "source"},
    h("figcaption", null, tabs),
    lines ? h("pre", {tabIndex: 0}, lines) : box("pad", notes([error?.message ?? "Loading…"])),
    data?.changed &&
      box("pad", notes(["The file is newer than the program or its start: lines may have moved."])),
  );
}
