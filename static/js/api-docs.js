// Starts Swagger UI on the REST docs page. Requests use the browser's session, so they carry its CSRF token.
(() => {
  const node = document.getElementById("api-docs");
  SwaggerUIBundle({
    domNode: node,
    url: node.dataset.schema,
    deepLinking: true,
    defaultModelsExpandDepth: -1,
    syntaxHighlight: false,
    validatorUrl: null,
    requestInterceptor(request) {
      if (request.method && request.method !== "GET") request.headers["X-CSRFToken"] = document.body.dataset.csrf;
      return request;
    },
  });
})();
