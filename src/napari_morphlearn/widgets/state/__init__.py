"""A viewer's project. Every dock displays it, and it outlasts the docks and the layers."""
