OPEN = {"check_health"}
