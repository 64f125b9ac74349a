// Keeps the claim form's state in its address. A long one goes after the #, which no server or proxy can refuse.
(() => {
  const LONGEST_QUERY = 2000;
  const form = () => document.getElementById("claim");
  if (!form()) return;

  function writeUrl() {
    const fields = new URLSearchParams(new FormData(form()));
    fields.delete("csrfmiddlewaretoken");
    const query = String(fields);
    const short = new URLSearchParams({ snapshot: fields.get("snapshot"), cluster: fields.get("cluster") });
    history.replaceState(null, "", query.length > LONGEST_QUERY ? `?${short}#${query}` : `?${query}`);
  }
  document.addEventListener("htmx:afterSwap", writeUrl);
  document.addEventListener("input", writeUrl);

  if (location.hash.includes("r0-class=")) {
    const values = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    Object.assign(values, { snapshot: form().elements.snapshot.value, edit: "" });
    htmx.ajax("POST", location.pathname, { source: document.body, target: "#claim", swap: "outerHTML settle:0ms", values });
  } else if (form().hasAttribute("data-posted")) {
    writeUrl();
  }
})();
