// The browser's notification of something new that waits on the user.

const NOTIFY_SETTING = "agent-team-notify";
const settings = storage("localStorage");
/** The keys of the asks that the user has been shown. */
const knownAsks = new Set(arrivals().map((ask) => ask.dataset.key));
/** A page lists only the latest asks. One that is no later than those left out has merely moved up into the list. */
let knownUntil = unlistedUntil();

function arrivals() {
  return all(document, "#arrivals li");
}

function unlistedUntil() {
  return Number(document.getElementById("arrivals")?.dataset.othersChanged || 0);
}

function isNotifying() {
  return "Notification" in window && Notification.permission === "granted" && settings[NOTIFY_SETTING] === "on";
}

function showNotifySetting() {
  const button = document.getElementById("notify");
  if (!button) return;
  button.hidden = !("Notification" in window);
  button.ariaPressed = String(isNotifying());
  if (!button.hidden && Notification.permission === "denied") button.title = button.dataset.denied ?? "";
}

function notifyOfArrivals() {
  for (const ask of arrivals()) {
    const { key, changed, address } = ask.dataset;
    const isNew = !knownAsks.has(key) && (!changed || Number(changed) >= knownUntil);
    knownAsks.add(key);
    if (!isNew || !isNotifying() || document.hasFocus()) continue;
    try {
      // The tag makes one notification of those that several tabs raise.
      const options = { body: ask.textContent ?? "", tag: key };
      new Notification(ask.parentElement?.title ?? "", options).onclick = () => {
        window.focus();
        location.href = address ?? "";
      };
    } catch {
      // Phones' browsers notify only through a service worker. The tab's title still counts what waits.
    }
  }
  knownUntil = unlistedUntil();
}

document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof Element && target.closest("#notify"))) return;
  const isWanted = !isNotifying();
  if (isWanted) await Notification.requestPermission();
  settings[NOTIFY_SETTING] = isWanted ? "on" : "off";
  showNotifySetting();
});

showNotifySetting();
