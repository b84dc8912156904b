// Keeps the progress up to date, and fetches the page again when the log has changed.
const progress = document.getElementById("progress");

async function refreshPage() {
  const html = await (await fetch(location.href)).text();
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const edition = fresh.getElementById("progress").dataset.edition;
  if (edition === progress.dataset.edition) return;
  const [page, next] = [document, fresh].map((each) => each.getElementById("page"));
  const before = page.querySelectorAll("details");
  const after = next.querySelectorAll("details");
  if (before.length === after.length) after.forEach((details, n) => (details.open = before[n].open));
  page.replaceWith(next);
  document.title = fresh.title;
  progress.dataset.edition = edition;
}

let refreshing = null;
let shown = null;

async function follow() {
  try {
    const response = await fetch("/progress");
    const html = await response.text();
    if (html !== shown) progress.innerHTML = shown = html;
    if (response.headers.get("Edition") !== progress.dataset.edition && !document.hidden) {
      refreshing ??= refreshPage().catch(() => {}).finally(() => (refreshing = null));
    }
  } catch {
    progress.textContent = shown = "The view has stopped, so this page is no longer up to date.";
  }
  setTimeout(follow, 1000);
}

setTimeout(follow, 1000);
