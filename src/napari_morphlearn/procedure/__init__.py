"""Steps, the procedure that they form, its plan, and the readers of that plan."""
