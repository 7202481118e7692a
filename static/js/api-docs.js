SwaggerUIBundle({ url: "/api/schema", dom_id: "#swagger-ui" });
