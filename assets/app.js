// The pages work without this. It refreshes them, adds the reader's own time, and previews a schedule as it is typed.

const REFRESH_MS = 5000;

/** @param {ParentNode} root */
function addReadersTime(root) {
  for (const time of root.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    time.title = date.toString();
    if (-date.getTimezoneOffset() !== Number(time.dataset.offset)) {
      time.dataset.yours = date.toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
    }
  }
}

/**
 * @param {string} url
 * @returns {Promise<Document>}
 */
async function load(url) {
  const answer = await fetch(url, { signal: AbortSignal.timeout(10_000) });
  if (!answer.ok) {
    throw new Error(`${answer.status}`);
  }
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  addReadersTime(page);
  return page;
}

/** Whether a refresh would take something from under the reader's hands. */
function isBusy() {
  const fields = [...document.querySelectorAll("input")].filter((field) => field.type !== "hidden");
  const isTyping = fields.some((field) => field.value !== field.defaultValue);
  const hasChosen = [...document.querySelectorAll("select")].some((menu) => menu.selectedIndex > 0);
  return isTyping || hasChosen || document.querySelector("details[open], :is(input, select, pre):focus") !== null || getSelection()?.isCollapsed === false;
}

/** @returns {HTMLElement[]} */
function focusable() {
  return [...document.querySelectorAll("a, button, summary")].filter((element) => element instanceof HTMLElement);
}

/**
 * The same link or button on a later version of the page. Its place alone could be another alert's by then.
 * @param {Element} element
 */
function identity(element) {
  const card = element.closest("article")?.querySelector("h3 a")?.textContent;
  const around = [card, element.closest("form")?.getAttribute("action"), element.closest("[id]")?.id];
  return [element.tagName, element.className, element.getAttribute("href") ?? element.textContent, ...around].join("\n");
}

async function refresh() {
  if (document.hidden) {
    return;
  }
  const page = await load(location.href).catch(() => null);
  document.getElementById("stale")?.toggleAttribute("hidden", page !== null);
  if (page === null || isBusy()) {
    return;
  }
  const focused = document.activeElement && identity(document.activeElement);
  document.title = page.title;
  for (const selector of ["header nav", "main"]) {
    document.querySelector(selector)?.replaceChildren(...(page.querySelector(selector)?.childNodes ?? []));
  }
  focusable().find((element) => identity(element) === focused)?.focus({ preventScroll: true });
}

/** @param {HTMLFormElement} form */
function previewAsTyped(form) {
  let latest = 0;
  form.addEventListener("input", async () => {
    const fields = new FormData(form);
    const query = new URLSearchParams(["sort", "schedule", "dialect", "timezone"].map((key) => [key, `${fields.get(key)}`]));
    const asked = ++latest;
    const page = await load(`${form.dataset.preview}?${query}`).catch(() => null);
    if (page !== null && asked === latest) {
      document.getElementById("preview")?.replaceChildren(...page.body.childNodes);
    }
  });
}

addReadersTime(document);
document.querySelectorAll("form").forEach((form) => form.dataset.preview && previewAsTyped(form));
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) {
    event.preventDefault();
  }
});
if (document.querySelector("main[data-live]")) {
  setInterval(refresh, REFRESH_MS);
  document.addEventListener("visibilitychange", refresh);
}
