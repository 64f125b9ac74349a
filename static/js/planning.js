// The Plan page: shows the parts that the chosen question needs, keeps the form in the URL, and searches as you type.
(() => {
  const form = document.getElementById("plan");
  const valueOf = (field) => (field.type === "checkbox" ? (field.checked ? "on" : "") : field.value);

  function showParts() {
    for (const part of form.querySelectorAll("[data-when]")) {
      const [name, values] = part.dataset.when.split("=");
      part.classList.toggle("shown", values.split(" ").includes(valueOf(form.elements[name])));
    }
  }

  // Long text goes after the #, which no server or proxy sees and so none can refuse.
  const LONGEST_IN_QUERY = 300;
  const url = new URL(location);
  const long = new URLSearchParams(url.hash.includes("=") ? url.hash.slice(1) : "");
  let timer;

  function writeUrl() {
    clearTimeout(timer);
    url.hash = long.toString();
    history.replaceState(null, "", url);
  }

  function keep(field) {
    if (!field.name || field.type === "file") return;
    // Naming one candidate turns the default ones off, so name them all.
    for (const each of field.name.startsWith("copy.") ? form.querySelectorAll("[name^='copy.']") : [field]) {
      const isLong = each.name === "draft" || valueOf(each).length > LONGEST_IN_QUERY;
      (isLong ? long : url.searchParams).set(each.name, valueOf(each));
      (isLong ? url.searchParams : long).delete(each.name);
    }
    clearTimeout(timer);
    timer = setTimeout(writeUrl, field.matches("[type=text], [type=number], textarea") ? 200 : 0);
  }

  let latest = 0;
  async function search(field) {
    const turn = ++latest;
    // Of several nodes, the last is the one being typed.
    const done = field.name === "nodes" ? (field.value.match(/^.*[,\s]/)?.[0] ?? "") : "";
    const query = { kind: field.dataset.search, q: field.value.slice(done.length, done.length + 300), node: form.elements.device_node.value };
    try {
      const { found } = await (await fetch(`${form.dataset.searchUrl}?${new URLSearchParams(query)}`)).json();
      if (turn === latest) field.list.replaceChildren(...found.map(([value, remark]) => new Option(remark, done + value)));
    } catch {
      // The list is only a help: the name can still be typed, and is checked when it is sent.
    }
  }

  let searchTimer;
  form.addEventListener("input", ({ target }) => {
    showParts();
    keep(target);
    clearTimeout(searchTimer);
    if (target.dataset.search) searchTimer = setTimeout(search, 150, target);
  });
  form.addEventListener("focusin", ({ target }) => target.dataset.search && search(target));
  form.addEventListener("focusout", writeUrl);
  form.addEventListener("submit", () => {
    writeUrl();
    form.setAttribute("action", url.pathname + url.search); // or the answer's address would inherit the #
  });
  form.elements.shape_name.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    form.elements.save.click();
  });

  for (const [name, value] of long) {
    const field = form.elements[name];
    if (!field?.matches?.("textarea, [type=text]")) continue;
    field.value = value;
    field.dispatchEvent(new Event("restored"));
  }
  if (form.elements.draft.value && !long.has("draft")) keep(form.elements.draft);
  showParts();
  addEventListener("pageshow", showParts);
  form.querySelector("[aria-invalid=true]")?.focus();
})();
