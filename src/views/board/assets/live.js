// Following the board: asking whether anything has changed, and showing it.

const RETRY_MS = 1000;
/** The board keeps a page waiting two seconds at most, so one that takes this long hangs. A search gets longer. */
const REVISION_TIMEOUT_MS = 5000;
const PAGE_TIMEOUT_MS = 15000;

/** The page as the board last gave it, while some of its cards are held back. */
let heldPage = "";

/** @param {string} html */
function show(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  if (!fresh.body.dataset.revision) throw new Error("the board could not draw the page");
  heldPage = holdCards(fresh) ? html : "";
  document.title = fresh.title;
  keepingFocus(() => keepingPlaces(() => noticingChanges(() => patch(document.body, fresh.body))));
  restoreDrafts();
  showNotifySetting();
  notifyOfArrivals();
}

async function follow() {
  const { base, revision } = document.body.dataset;
  // A browser has few connections for one site, so only a page in view keeps one waiting.
  const waits = !document.hidden && !isOffline();
  let hasFailed = false;
  try {
    const latest = await askBoard(`${base}revision${waits ? `?after=${revision}` : ""}`, REVISION_TIMEOUT_MS);
    if ((await latest.text()) !== revision) show(await (await askBoard(location.href, PAGE_TIMEOUT_MS)).text());
  } catch {
    hasFailed = true;
  }
  if (hasFailed !== isOffline()) keepingPlaces(() => document.documentElement.classList.toggle("is-offline"));
  setTimeout(follow, waits && !hasFailed ? 0 : RETRY_MS);
}

/** @param {Event} event */
function releaseCards({ target }) {
  if (!(target instanceof Element && target.closest("ul.asks"))) return;
  // A press on a button elsewhere takes the focus. That button must not move before it is let go.
  setTimeout(() => heldPage && show(heldPage), SETTLE_MS);
}

document.addEventListener("focusout", releaseCards);
document.addEventListener("mouseleave", releaseCards, { capture: true });
follow();
