"""Classes whose members differ in shape, and are known by their pieces."""
