// The page's frame: the connection, the header and the view that the URL names.

import {h, render} from "preact";
import {useEffect, useState} from "preact/hooks";
import {Header} from "page/header.js";
import {Pace, useQuery} from "page/query.js";
import {href, takeToken, useRoute} from "page/route.js";
import {RunContext} from "page/run.js";
import {isSaved} from "page/saved.js";
import {seconds} from "page/format.js";
import {useTheme} from "page/theme.js";
import {all, box, button, card, form, input, loaded, notes, prose, warnings} from "page/ui.js";
import {Durations} from "page/views/durations.js";
import {Findings} from "page/views/findings.js";
import {Flame} from "page/views/flame.js";
import {Health} from "page/views/health.js";
import {Heat} from "page/views/heat.js";
import {Search} from "page/views/search.js";
import {Table} from "page/views/table.js";
import {Timeline} from "page/views/timeline.js";
import {Traffic} from "page/views/traffic.js";

const VIEWS = [
  {id: "findings", name: "Findings", View: Findings},
  {id: "timeline", name: "Timeline", View: Timeline},
  {id: "heat", name: "Heat map", View: Heat},
  {id: "table", name: "Table", View: Table},
  {id: "flame", name: "Flame graph", View: Flame},
  {id: "durations", name: "Durations", View: Durations},
  {id: "traffic", name: "Traffic", View: Traffic},
  {id: "search", name: "Search history", View: Search},
  {id: "health", name: "Health", View: Health},
];
const NEWS_MS = 6000;

function Page() {
  const [epoch, setEpoch] = useState(0);
  const refresh = () => setEpoch((last) => last + 1);
  const route = useRoute(refresh);
  // Even an archive's server is asked again, so that its end is noticed.
  const value = {live: !isSaved, epoch};
  return h(Pace.Provider, {value}, h(Connected, {route, epoch, refresh}));
}

/** @param {{route: URLSearchParams, epoch: number, refresh: () => void}} props */
function Connected({route, epoch, refresh}) {
  const [theme, toggleTheme] = useTheme();
  const asked = useQuery("state", {});
  const metrics = useQuery("metrics", {}, 10_000);
  const [news, setNews] = useState(/** @type {{words: string, isBad: boolean} | null} */ (null));
  useEffect(() => {
    const timer = news?.isBad ? undefined : setTimeout(() => setNews(null), NEWS_MS);
    return () => clearTimeout(timer);
  }, [news]);

  const state = asked.data;
  if (asked.error?.kind === "token") return h(Locked, {refresh});
  if (!state || !metrics.data)
    return h(
      "main",
      null,
      loaded({error: asked.error ?? metrics.error}, () => null),
    );

  const phase = state.phases.find((it) => it.name === route.get("phase")) ?? state.phases[0];
  const live = state.live && !isSaved;
  /** @type {import("page/run.js").Run} */
  const run = {
    ...{state, metrics: metrics.data, phase, route, theme},
    span: [phase.start, Math.max(phase.end ?? state.elapsed, phase.start + 0.001)],
    canChange: live && !asked.error,
    async act(action) {
      const outcome = await action.then(
        (words) => ({words, isBad: false}),
        (error) => ({words: error.message, isBad: true}),
      );
      setNews(outcome);
      refresh();
      return !outcome.isBad;
    },
  };
  const shown = VIEWS.find((it) => it.id === route.get("view")) ?? VIEWS[0];
  document.title = `${state.name}: ${shown.name}`;
  const links = VIEWS.map(({id, name}) =>
    h("a", {href: href({view: id}), "aria-current": id === shown.id ? "page" : undefined}, name),
  );
  const close = button("×", () => setNews(null), {class: "plain", "aria-label": "Dismiss"});
  const told = news && box(news.isBad ? "bad" : "", h("p", null, prose(news.words)), close);
  const parts = all(
    h(Header, {isOffline: !!asked.error, toggleTheme}, h("nav", {"aria-label": "Views"}, links)),
    h(
      "main",
      null,
      asked.error && offline(state),
      warnings(state.troubles),
      h(shown.View, {key: shown.id}),
    ),
    h("div", {class: "news", role: "status"}, told),
  );
  return h(RunContext.Provider, {value: run}, h(Pace.Provider, {value: {live, epoch}}, parts));
}

/** @param {State} state */
function offline({live, elapsed, reopen}) {
  const why = live
    ? `The job has ended, or the tunnel is down. This is the run as it was at ${seconds(elapsed)}.`
    : "paradyn-fe has ended, or the tunnel is down.";
  const words = `${why} The page keeps trying. Or open the archive: \`${reopen}\``;
  return h("p", {class: "warning", role: "alert"}, h("b", null, "No connection. "), prose(words));
}

/** @param {{refresh: () => void}} props */
function Locked({refresh}) {
  const [typed, setTyped] = useState("");
  const [wasTried, setTried] = useState(false);
  const submit = () => {
    takeToken(typed);
    setTried(true);
    refresh();
  };
  const field = input("Link or token", typed, setTyped, {type: "password", autofocus: true});
  const advice =
    "`paradyn-fe` printed a link that has it, or named the file that holds that link. Each start makes a new one.";
  const parts = card(
    "This page needs its token",
    notes([advice]),
    form(submit, field, h("button", {class: "primary"}, "Open")),
    wasTried && h("p", {class: "warning", role: "alert"}, "That is not this page's token."),
  );
  return h("main", {class: "locked"}, parts);
}

render(h(Page, null), document.body.appendChild(document.createElement("div")));
