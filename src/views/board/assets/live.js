// Following the board: asking whether anything has changed, and showing it.

const POLL_MS = 150;
const RETRY_MS = 1000;
/** A board that takes longer than this to give its revision hangs. A page may need a search, and gets more. */
const REVISION_TIMEOUT_MS = 3000;
const PAGE_TIMEOUT_MS = 15000;

/** The page as the board last gave it, while some of its cards are held back. */
let heldPage = "";

/**
 * @param {string} address
 * @param {number} timeout
 */
async function read(address, timeout) {
  return (await fetch(address, { signal: AbortSignal.timeout(timeout), redirect: "error" })).text();
}

/**
 * Shows a page of this board. Anything else, such as the page of another server that has taken the port, is refused.
 * @param {string} html
 */
function show(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  if (fresh.body.dataset.board !== document.body.dataset.board) throw new Error("this is not our board");
  heldPage = holdCards(fresh) ? html : "";
  document.title = fresh.title;
  keepingFocus(() => keepingPlaces(() => patch(document.body, fresh.body)));
  showNotifySetting();
  notifyOfArrivals();
}

async function follow() {
  let isOffline = false;
  try {
    const { base, revision } = document.body.dataset;
    const latest = await read(`${base}revision`, REVISION_TIMEOUT_MS);
    const wasOffline = document.documentElement.classList.contains("is-offline");
    if (latest !== revision || wasOffline) show(await read(location.href, PAGE_TIMEOUT_MS));
  } catch {
    isOffline = true;
  }
  document.documentElement.classList.toggle("is-offline", isOffline);
  setTimeout(follow, isOffline ? RETRY_MS : POLL_MS);
}

/** @param {Event} event */
function releaseCards({ target }) {
  if (!(target instanceof Element && target.closest("ul.asks"))) return;
  // The browser knows only afterwards where the pointer or the focus has gone.
  setTimeout(() => heldPage && show(heldPage));
}

document.addEventListener("focusout", releaseCards);
document.addEventListener("mouseleave", releaseCards, { capture: true });
follow();
