"""The gold-sample optimizer: genetic searches for a procedure."""
