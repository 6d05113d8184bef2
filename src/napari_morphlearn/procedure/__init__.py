"""Steps, the procedure that they form, and the ways to run it."""
