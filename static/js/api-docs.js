// Starts Swagger UI on the REST docs page. Requests use the browser's session, so they carry its CSRF token.
(() => {
  const node = document.getElementById("api-docs");
  const root = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const followTheme = () => root.classList.toggle("dark-mode", root.dataset.theme ? root.dataset.theme === "dark" : prefersDark.matches);
  new MutationObserver(followTheme).observe(root, { attributeFilter: ["data-theme"] });
  prefersDark.addEventListener("change", followTheme);
  followTheme();

  // Swagger UI puts a link inside each route's button, which screen readers cannot reach. The button sets the URL too.
  const plainPaths = ({ React }) => ({ components: { DeepLink: ({ text }) => React.createElement("span", null, text) } });

  SwaggerUIBundle({
    domNode: node,
    url: node.dataset.schema,
    deepLinking: true,
    plugins: [plainPaths],
    defaultModelsExpandDepth: -1,
    syntaxHighlight: false,
    validatorUrl: null,
    requestInterceptor(request) {
      if (request.method && request.method !== "GET") request.headers["X-CSRFToken"] = document.body.dataset.csrf;
      return request;
    },
  });
})();
