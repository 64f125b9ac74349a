// What every page does: failed requests, the theme switch, menus, and the data-copy, -print and -confirm attributes.
(() => {
  const toast = document.getElementById("request-error");

  function showError(text, signIn = false) {
    toast.querySelector("[data-text]").textContent = text;
    toast.querySelector("a").hidden = !signIn;
    toast.hidden = false;
  }

  // The server answers a signed-out POST in plain text, since a redirect would lose what was typed.
  const signedOut = (xhr) => xhr.status === 403 && xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");

  const FAILURES = {
    403: "That was refused. Your role may not allow it, or you signed in again since this page loaded.",
    404: "That no longer exists.",
    413: "That is too large for the server.",
    429: "Too many requests. Wait a moment and try again.",
  };

  document.addEventListener("htmx:configRequest", (event) => {
    event.detail.headers["X-CSRFToken"] = document.body.dataset.csrf;
  });
  document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
    if (signedOut(xhr)) showError("Your session has ended.", true);
    else showError(FAILURES[xhr.status] ?? `The server could not do that (HTTP ${xhr.status}).`);
  });
  document.addEventListener("htmx:sendError", () => showError("The server cannot be reached."));
  document.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.successful) toast.hidden = true;
  });
  // A part that loads by itself must not say "Loading" for ever.
  document.addEventListener("htmx:afterRequest", ({ detail: { elt, successful } }) => {
    const waiting = !successful && elt.matches("[hx-trigger=load]") && (elt.matches(".loading") ? elt : elt.querySelector(".loading"));
    if (!waiting) return;
    const retry = Object.assign(document.createElement("button"), { type: "button", className: "btn small", textContent: "Try again" });
    retry.addEventListener("click", () => {
      waiting.textContent = "Loading…";
      htmx.ajax("GET", elt.getAttribute("hx-get"), { source: elt });
    });
    waiting.replaceChildren("This part could not be loaded. ", retry);
  });
  // Outside a .list, a pager or sort link is an ordinary link.
  document.addEventListener("htmx:targetError", (event) => {
    if (event.target.href) location.assign(event.target.href);
  });

  function switchTheme() {
    const root = document.documentElement;
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
  }

  function switchNavigation(button) {
    button.ariaExpanded = String(button.ariaExpanded !== "true");
  }

  async function copy(button) {
    if (navigator.clipboard) {
      await navigator.clipboard.writeText(button.dataset.copy);
    } else {
      // The clipboard API needs HTTPS or localhost.
      const holder = Object.assign(document.createElement("textarea"), { value: button.dataset.copy, className: "sr-only" });
      button.after(holder);
      holder.select();
      document.execCommand("copy");
      holder.remove();
      button.focus();
    }
    const label = button.querySelector("span");
    label.dataset.label ??= label.textContent;
    label.textContent = "Copied";
    setTimeout(() => (label.textContent = label.dataset.label), 1500);
  }

  document.addEventListener("click", ({ target }) => {
    for (const menu of document.querySelectorAll(".menu[open]")) {
      if (!menu.contains(target) || target.closest("a")) menu.open = false;
    }
    if (target.closest("[data-theme-switch]")) switchTheme();
    if (target.closest("[data-nav-switch]")) switchNavigation(target.closest("[data-nav-switch]"));
    if (target.closest("[data-copy]")) copy(target.closest("[data-copy]"));
    if (target.closest("[data-print]")) print();
    if (target.closest("[data-dismiss]")) toast.hidden = true;
  });
  document.addEventListener("keydown", (event) => {
    const menu = event.key === "Escape" && document.querySelector(".menu[open]");
    if (!menu) return;
    menu.open = false;
    menu.querySelector("summary").focus();
  });
  document.addEventListener("submit", (event) => {
    const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
    if (question && !confirm(question)) event.preventDefault();
  });

  // The second click of a double click would take the place of the first one's answer, which may show a secret once.
  const DOUBLE_CLICK_MS = 1000;
  const sentAt = new WeakMap();
  document.addEventListener("submit", (event) => {
    const button = event.submitter ?? event.target;
    if (event.defaultPrevented || event.target.getAttribute("method") !== "post") return;
    if (event.timeStamp - sentAt.get(button) < DOUBLE_CLICK_MS) event.preventDefault();
    else sentAt.set(button, event.timeStamp);
  });
})();
