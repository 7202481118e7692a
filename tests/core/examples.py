OPEN = {"check_health"}
OTHER_PAGES = {"/api/schema", "/api/docs"}
