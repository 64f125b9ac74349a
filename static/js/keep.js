// Keeps what is typed into a <form data-keep="KEY"> in this browser until the server has saved it.
// The tab's own copy wins over the shared one, so two tabs do not swap texts.
(() => {
  const storageKey = (key) => `keep:${document.body.dataset.user}:${key}`;

  function read(key) {
    try {
      return JSON.parse(sessionStorage.getItem(key) ?? localStorage.getItem(key));
    } catch {
      return null;
    }
  }

  function write(key, entry) {
    try {
      for (const storage of [sessionStorage, localStorage]) {
        if (entry) storage.setItem(key, JSON.stringify(entry));
        else storage.removeItem(key);
      }
      return true;
    } catch {
      return false;
    }
  }

  // The server names the form that it saved in a cookie (see web.common.saved).
  const saved = document.cookie.match(/(?:^|; )stowplan_saved=([^;]*)/);
  if (saved) {
    const key = storageKey(decodeURIComponent(saved[1]));
    const entry = read(key);
    write(key, null);
    // Back to a form that made something new shows what was sent; other forms load what was saved.
    if (entry && !entry.values.revision) sessionStorage.setItem(key, JSON.stringify({ ...entry, saved: true }));
    document.cookie = "stowplan_saved=; Max-Age=0; Path=/";
  }

  // The revision is kept with the text, so that text written against an old revision still meets a conflict.
  const keptFields = (form) =>
    [...form.elements].filter(
      (field) =>
        field.name &&
        field.matches("input, textarea, select") &&
        !["password", "file", "submit", "radio"].includes(field.type) &&
        (field.type !== "hidden" || field.name === "revision"),
    );
  const valueOf = (field) => (field.type === "checkbox" ? field.checked : field.value);
  const valuesOf = (form) => Object.fromEntries(keptFields(form).map((field) => [field.name, valueOf(field)]));

  function fill(form, values) {
    for (const field of keptFields(form).filter(({ name }) => name in values)) {
      if (field.options && ![...field.options].some(({ value }) => value === values[field.name])) continue;
      field[field.type === "checkbox" ? "checked" : "value"] = values[field.name];
      field.dispatchEvent(new Event("restored", { bubbles: true }));
    }
  }

  function offerDiscard(form, key, original) {
    const notice = document.getElementById("restored-notice").content.firstElementChild.cloneNode(true);
    notice.querySelector("button").addEventListener("click", () => {
      fill(form, original);
      write(key, null);
      notice.remove();
    });
    form.prepend(notice);
  }

  // The page of a deleted scenario knows only how its key began.
  function adopt(form) {
    const start = storageKey(form.dataset.keep);
    const found = [...Object.keys(sessionStorage), ...Object.keys(localStorage)].find((key) => key.startsWith(start));
    if (found) form.dataset.keep += found.slice(start.length);
  }

  function watch(form) {
    const [bound, unsaved, orphan] = ["bound", "unsaved", "orphan"].map((name) => name in form.dataset);
    if (orphan) adopt(form);
    const key = storageKey(form.dataset.keep);
    const original = valuesOf(form);
    const entry = read(key);
    const returned = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
    // A list that the user left alone shows what the server now offers, such as a newer snapshot.
    const untouched = (field) => !bound && field.matches("select") && field.value === original[field.name];
    const typed = { ...entry?.values };
    for (const name of orphan ? [] : (entry?.untouched ?? [])) delete typed[name];
    const differs = (name) => name !== "revision" && name in original && typed[name] !== original[name];
    let stored = true;
    const store = () =>
      (stored = write(key, { values: valuesOf(form), untouched: keptFields(form).filter(untouched).map(({ name }) => name) }));

    if (!bound && entry && (!entry.saved || returned) && Object.keys(typed).some(differs)) {
      fill(form, typed);
      if (!entry.saved) offerDiscard(form, key, original);
    } else if (bound || unsaved) {
      store();
    }
    // This makes a reload a GET, which restores the latest text. Posting again would bring back older text.
    if ((bound || unsaved) && stored) history.replaceState(null, "", form.dataset.address ?? location.href);
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "keep", value: form.dataset.keep }));
    form.addEventListener("input", store);
    form.addEventListener("submit", () => (store(), (stored = true)));
    // Where the browser will not store it, ask before leaving.
    addEventListener("beforeunload", (event) => stored || event.preventDefault());
  }

  document.querySelectorAll("form[data-keep]").forEach(watch);
})();
