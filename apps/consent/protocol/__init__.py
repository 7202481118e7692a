"""What may leave a person, and the receipt that says so. Nothing here imports Django."""
