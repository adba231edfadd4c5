// The served pages: the gallery's pictures, or an explorer kept in step with the address bar.
import { paint } from "../../present/web/painter.js";
import { mountExplorer } from "./explorer.js";

const RETRY_MILLISECONDS = 700;
const ADDRESS_MILLISECONDS = 150;

// Storage belongs to this one port, where a cookie would go to every server on the machine.
const givenToken = new URLSearchParams(location.hash.slice(1)).get("token");
if (givenToken) {
  localStorage.setItem("token", givenToken);
  history.replaceState(null, "", location.pathname + location.search);
}

/** @param {HTMLElement} root */
function runExplorer(root) {
  /** @type {WebSocket} */
  let socket;
  let [query, pending] = [location.search.slice(1), 0];

  const explorer = mountExplorer(
    root,
    (message) => socket.send(JSON.stringify(message)),
    ({ parts, table }) => {
      if (table) sessionStorage.setItem("table", table);
      if (parts?.query === undefined) return;
      query = parts.query;
      // Browsers refuse to rewrite the address on every frame.
      if (pending) return;
      pending = setTimeout(() => {
        pending = 0;
        history.replaceState(null, "", query ? `?${query}` : location.pathname);
      }, ADDRESS_MILLISECONDS);
    },
  );

  (function connect() {
    socket = new WebSocket(`ws://${location.host}${location.pathname}/live`);
    socket.onopen = () => {
      const [token, table] = [localStorage.getItem("token"), sessionStorage.getItem("table")];
      explorer.connect({ query, token: token ?? "", table: table ?? "" });
    };
    socket.onmessage = ({ data }) => explorer.receive(JSON.parse(data));
    socket.onclose = () => {
      explorer.disconnect(
        "The connection to comoment is lost. This page will carry on from here when it is back.",
      );
      setTimeout(connect, RETRY_MILLISECONDS);
    };
  })();
}

/** One at a time, so that a page that is opened meanwhile does not wait behind them all. */
async function paintCovers() {
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  for (const found of document.querySelectorAll("[data-cover]")) {
    const element = /** @type {HTMLElement} */ (found);
    const response = await fetch(`/${element.dataset.cover}/cover`).catch(() => undefined);
    if (response?.ok) paint(element, await response.json());
  }
}

const explorerRoot = document.getElementById("explorer");
if (explorerRoot) runExplorer(explorerRoot);
else paintCovers();
